//! Each file in `fixtures/ir`, `fixtures/c` and `fixtures/explain` gives the text in the file beside it.
//! Its first line is the command, as in `# ophid ir --after refcount`.
//! `SNAPSHOTS=overwrite cargo test --test snapshots` rewrites the texts.

use std::fs;
use std::path::{self, Path};

use datatest_stable::Result;
use snapbox::cmd::Command;
use snapbox::{Data, assert_data_eq};

fn command(fixture: &Path) -> Result<Command> {
    let source = fs::read_to_string(fixture)?;
    let header = source.lines().next().and_then(|line| line.strip_prefix("# ophid "));
    Ok(Command::new(env!("CARGO_BIN_EXE_ophid"))
        .current_dir(fixture.parent().ok_or("no folder")?)
        .env("NO_COLOR", "1")
        .args(header.ok_or("the first line must be the command")?.split_whitespace())
        .arg(fixture.file_name().ok_or("no file name")?))
}

fn output(command: Command) -> Result<String> {
    Ok(String::from_utf8(command.assert().success().stderr_eq("").get_output().stdout.clone())?)
}

fn compare(actual: String, fixture: &Path, extension: &str) -> Result<()> {
    assert_data_eq!(actual, Data::read_from(&path::absolute(fixture.with_extension(extension))?, None).raw());
    Ok(())
}

/// The body of the module only defines the functions that a fixture is about, so it is left out.
fn ir(fixture: &Path) -> Result<()> {
    let text = output(command(fixture)?)?;
    let functions = text.split("\n\n").skip(1).filter(|text| !text.contains("__annotate__("));
    compare(
        functions.map(|text| format!("{}\n", text.trim_end())).collect::<Vec<_>>().join("\n"),
        fixture,
        "ir",
    )
}

fn c(fixture: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    output(command(fixture)?.arg("-o").arg(folder.path()))?;
    let file = folder.path().join(fixture.with_extension("c").file_name().ok_or("no file name")?);
    compare(fs::read_to_string(file)?, fixture, "c")
}

fn explain(fixture: &Path) -> Result<()> {
    compare(output(command(fixture)?)?, fixture, "stdout")
}

datatest_stable::harness! {
    { test = ir, root = "fixtures/ir", pattern = r"\.py$" },
    { test = c, root = "fixtures/c", pattern = r"\.py$" },
    { test = explain, root = "fixtures/explain", pattern = r"\.py$" },
}
