//! `ophid diff`: what the sources give now, against the output folder or a git revision.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anstyle::{AnsiColor, Style as Paint};
use anyhow::{Context, Result, ensure};
use similar::{Algorithm, ChangeTag, DiffTag, TextDiff};

use super::inspect::translate_each;
use super::modules::{Module, Selection};
use super::report::count;
use super::{Session, files, git, output};
use crate::kernels;
use crate::translate::{print_ir, runtime_files, translate};

const HEADER: Paint = Paint::new().bold();
const RANGE: Paint = AnsiColor::Cyan.on_default();
const ADDED: Paint = AnsiColor::Green.on_default();
const REMOVED: Paint = AnsiColor::Red.on_default();

pub enum Baseline {
    Output,
    Revision(String, Listing),
}

#[derive(Clone, Copy)]
pub enum Listing {
    C,
    Ir,
}

pub enum Style {
    Unified,
    Stat,
}

/// Texts by their paths inside the output folder, which are the same from any current folder.
type Texts = BTreeMap<String, String>;

/// Prints the differences, and returns whether there are any.
pub fn diff(session: &Session, selection: &Selection, baseline: Baseline, style: Style) -> Result<bool> {
    let listing = if let Baseline::Revision(_, listing) = baseline { listing } else { Listing::C };
    let mut new = generate(session, &selection.modules, listing)?;
    if session.reporter.saw_errors() {
        return Ok(false);
    }
    let old = match baseline {
        Baseline::Output => {
            if new.values().any(|c| kernels::is_included_by(c.as_bytes())) {
                new.insert(kernels::HEADER_NAME.to_owned(), kernels::header().to_owned());
            }
            new.extend(runtime_files().into_iter().map(|(name, text)| (name.to_owned(), text)));
            read_output(selection, &new)?
        }
        Baseline::Revision(revision, _) => {
            let (_copy, modules) = git::modules_at(&revision, selection, &session.config)?;
            let old = generate(session, &modules, listing)?;
            ensure!(!session.reporter.saw_errors(), "the sources at `{revision}` have errors");
            old
        }
    };

    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let changed: Vec<_> = names.into_iter().filter(|&name| old.get(name) != new.get(name)).collect();
    let patches = session.jobs.map(&changed, |name| Patch::new(name, old.get(*name), new.get(*name)))?;
    match style {
        Style::Unified => patches.iter().try_for_each(|patch| session.reporter.print(&patch.text))?,
        Style::Stat if patches.is_empty() => {}
        Style::Stat => session.reporter.print(&stat(&patches))?,
    }
    Ok(!patches.is_empty())
}

fn generate(session: &Session, modules: &[Module], listing: Listing) -> Result<Texts> {
    let (suffix, texts) = match listing {
        Listing::C => (".c", translate_each(session, modules, |unit| translate(unit, &session.options))?),
        Listing::Ir => {
            (".ir", translate_each(session, modules, |unit| print_ir(unit, &session.options, None))?)
        }
    };
    Ok(modules.iter().zip(texts).filter_map(|(module, text)| Some((module.stem() + suffix, text?))).collect())
}

/// The counterparts of `new` in the output folder, and the C of modules that are gone.
fn read_output(selection: &Selection, new: &Texts) -> Result<Texts> {
    let folder = &selection.output;
    ensure!(
        folder.is_dir(),
        "there is no {} to compare with; run `ophid emit`, or use --rev",
        folder.display()
    );
    let orphans =
        output::orphans(selection)?.into_iter().filter(|it| it.extension().is_some_and(|it| it == "c"));
    let read = |path: &Path| {
        let text = String::from_utf8(files::read(path)?).with_context(|| path.display().to_string())?;
        // git may have checked the C out with other line endings.
        Ok((path.strip_prefix(folder)?.to_string_lossy().into_owned(), text.replace("\r\n", "\n")))
    };
    new.keys()
        .map(|name| folder.join(name))
        .filter(|it| it.exists())
        .chain(orphans)
        .map(|it| read(&it))
        .collect()
}

/// The changes to one file.
struct Patch<'a> {
    name: &'a str,
    /// A unified diff, with colours.
    text: String,
    added: usize,
    removed: usize,
}

impl<'a> Patch<'a> {
    fn new(name: &'a str, old: Option<&String>, new: Option<&String>) -> Self {
        let label = |side, text: Option<_>| text.map_or("/dev/null".to_owned(), |_| format!("{side}/{name}"));
        let mut text = format!("{HEADER}--- {}{HEADER:#}\n", label("a", old));
        let _ = writeln!(text, "{HEADER}+++ {}{HEADER:#}", label("b", new));
        let (mut added, mut removed) = (0, 0);

        let (old, new) = (old.map_or("", String::as_str), new.map_or("", String::as_str));
        let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_lines(old, new);
        let old_titles = titles(diff.iter_old_slices());
        let new_titles = titles(diff.iter_new_slices());
        for hunk in diff.unified_diff().iter_hunks() {
            let title = hunk.ops().iter().find_map(|op| match op.tag() {
                DiffTag::Equal => None,
                DiffTag::Delete => Some(old_titles[op.old_range().start]),
                DiffTag::Insert | DiffTag::Replace => Some(new_titles[op.new_range().start]),
            });
            let title = title.flatten().map(|title| format!(" {title}")).unwrap_or_default();
            let _ = writeln!(text, "{RANGE}{}{RANGE:#}{title}", hunk.header());
            for change in hunk.iter_changes() {
                let paint = match change.tag() {
                    ChangeTag::Equal => Paint::new(),
                    ChangeTag::Insert => ADDED,
                    ChangeTag::Delete => REMOVED,
                };
                added += usize::from(change.tag() == ChangeTag::Insert);
                removed += usize::from(change.tag() == ChangeTag::Delete);
                let _ = writeln!(
                    text,
                    "{paint}{}{}{paint:#}",
                    change.tag(),
                    change.value().trim_end_matches('\n')
                );
                if change.missing_newline() {
                    text += "\\ No newline at end of file\n";
                }
            }
        }
        Patch { name, text, added, removed }
    }
}

/// For each line, the Python function, class or module that it belongs to.
fn titles<'t>(lines: impl Iterator<Item = &'t str>) -> Vec<Option<&'t str>> {
    let mut current = None;
    let follow = |line| {
        current = title(line).or(current);
        current
    };
    lines.map(follow).collect()
}

/// `def f` for the line that opens a function: `/* def f */` in C, `def f(…` in ops.
fn title(line: &str) -> Option<&str> {
    match line.trim_end().strip_prefix("/* ") {
        Some(comment) => {
            let opens_body =
                |text: &&str| ["def ", "class ", "module "].iter().any(|it| text.starts_with(it));
            comment.strip_suffix(" */").filter(opens_body)
        }
        None => line.trim_end().split(['(', ':']).next().filter(|head| head.starts_with("def ")),
    }
}

fn stat(patches: &[Patch]) -> String {
    let width = patches.iter().map(|patch| patch.name.chars().count()).max().unwrap_or(0);
    let counts = |added, removed| format!("{ADDED}+{added}{ADDED:#} {REMOVED}-{removed}{REMOVED:#}");
    let mut text = String::new();
    for patch in patches {
        let _ = writeln!(text, "{:width$} | {}", patch.name, counts(patch.added, patch.removed));
    }
    let total =
        counts(patches.iter().map(|it| it.added).sum(), patches.iter().map(|it| it.removed).sum::<usize>());
    text + &format!("{} changed, {total}\n", count(patches.len(), "file"))
}
