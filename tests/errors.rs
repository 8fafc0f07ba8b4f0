//! Each file in `fixtures/errors` is refused with the report in the `.stderr` file beside it.
//! `SNAPSHOTS=overwrite cargo test --test errors` rewrites the reports.

use std::path::{self, Path};

use snapbox::Data;
use snapbox::cmd::Command;

fn is_refused(fixture: &Path) -> datatest_stable::Result<()> {
    let fixture = path::absolute(fixture)?;
    Command::new(env!("CARGO_BIN_EXE_ophid"))
        .current_dir(fixture.parent().ok_or("no folder")?)
        .env("NO_COLOR", "1")
        .arg("check")
        .arg(fixture.file_name().ok_or("no file name")?)
        .assert()
        .code(1)
        .stderr_eq(Data::read_from(&fixture.with_extension("stderr"), None).raw());
    Ok(())
}

datatest_stable::harness! {
    { test = is_refused, root = "fixtures/errors", pattern = r"\.py$" },
}
