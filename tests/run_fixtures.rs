//! Compiled code must do what the interpreter does.
//!
//! A topic in `fixtures/run` is `NAME.py`, which is compiled, and perhaps `NAME_use.py`, which stays
//! interpreted and imports it. Each `case_*` function of either runs in a process of its own, and
//! what it returns, raises and prints must not depend on whether `NAME` is interpreted, compiled,
//! or compiled with `--no-specialize`. `NAME.py` may have these headers:
//!
//! ```text
//! # requires: 3.12          skip the topic on an older interpreter
//! # flags: --trace lines    more arguments for `ophid build`
//! ```
//!
//! A function whose name starts with `fast_` must get a fast body, or its guards would go untested.
//!
//! `$PYTHON` names the interpreter. `$CC` and `$CFLAGS` are honoured, and any warning is an error.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use datatest_stable::Result;

datatest_stable::harness! {
    { test = topic, root = "fixtures/run", pattern = r"(?<!_use)\.py$" },
}

type Outcomes = BTreeMap<String, String>;

static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    let name = env::var_os("PYTHON").unwrap_or("python3".into());
    which::which(&name).unwrap_or_else(|error| panic!("cannot find {}: {error}", name.display()))
});

static MINOR_VERSION: LazyLock<u32> = LazyLock::new(|| {
    let printed = run(Command::new(&*PYTHON).args(["-c", "import sys; print(sys.version_info.minor)"]));
    printed.expect("the interpreter runs").trim().parse().expect("it prints a number")
});

fn topic(path: &Path) -> Result<()> {
    let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
    let header = |key: &str| text.lines().find_map(|line| line.strip_prefix(key));
    if header("# requires: 3.").map(str::parse::<u32>).transpose()? > Some(*MINOR_VERSION) {
        return Ok(());
    }
    let flags: Vec<&str> = header("# flags:").unwrap_or_default().split_whitespace().collect();
    if text.contains("def fast_") {
        check_fast_bodies(path)?;
    }
    let topic = Topic::copy(path)?;
    let expected = topic.observe(false)?;
    if expected.is_empty() || expected.values().any(|outcome| outcome.starts_with("died")) {
        return Err(format!("the topic is of no use in the interpreter itself: {expected:#?}").into());
    }
    let mut report = String::new();
    for (mode, mode_flags) in [("specialised", &[][..]), ("generic", &["--no-specialize"])] {
        topic.build(&[&flags, mode_flags].concat())?;
        let actual = topic.observe(true)?;
        for (case, want) in expected.iter().filter(|&(case, want)| actual.get(case) != Some(want)) {
            let got = actual.get(case).map_or("nothing", String::as_str);
            report += &format!("\n{case}, {mode}:\n    expected {want}\n    got      {got}");
        }
    }
    assert!(report.is_empty(), "{report}");
    Ok(())
}

fn check_fast_bodies(path: &Path) -> Result<()> {
    let ops = run(Command::new(env!("CARGO_BIN_EXE_ophid")).arg("ir").arg(path))?;
    let titles = ops.lines().filter_map(|line| line.strip_prefix("def ")?.split_once('('));
    for (name, _) in
        titles.filter(|(name, _)| name.rsplit('.').next().is_some_and(|last| last.starts_with("fast_")))
    {
        assert!(ops.contains(&format!("\nfast {name}:")), "`{name}` has no fast body");
    }
    Ok(())
}

/// A topic's files in a folder of their own.
struct Topic {
    folder: tempfile::TempDir,
    name: String,
}

impl Topic {
    fn copy(path: &Path) -> Result<Self> {
        let name = path.file_stem().ok_or("the topic has no name")?.to_string_lossy().into_owned();
        let folder = tempfile::tempdir()?;
        for file in [format!("{name}.py"), format!("{name}_use.py")] {
            if path.with_file_name(&file).exists() {
                fs::copy(path.with_file_name(&file), folder.path().join(&file))?;
            }
        }
        Ok(Topic { folder, name })
    }

    fn build(&self, flags: &[&str]) -> Result<String> {
        let c_flags = format!("-O0 -g0 -Wall -Wextra -Werror {}", env::var("CFLAGS").unwrap_or_default());
        let mut command = Command::new(env!("CARGO_BIN_EXE_ophid"));
        command.args(["build", "--inplace", "--python"]).arg(&*PYTHON).args(flags);
        run(command.arg(format!("{}.py", self.name)).env("CFLAGS", c_flags).current_dir(&self.folder))
    }

    /// The runner fails if `compiled` is asked for and the import finds the source.
    fn observe(&self, compiled: bool) -> Result<Outcomes> {
        let report = self.folder.path().join("outcomes.json");
        let mut command = Command::new(&*PYTHON);
        command.args(["-B", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/run_cases.py"), &self.name]);
        command.arg(&report).arg(if compiled { "1" } else { "0" });
        run(command.env("PYTHONHASHSEED", "0").current_dir(&self.folder))?;
        Ok(serde_json::from_slice(&fs::read(report)?)?)
    }
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{command:?} ended with {}:\n{errors}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
