//! Finds the package that a module belongs to: the top-level one on disk, whatever the command line names, so that every
//! command sees the same facts. Those cover the packages of the same project that it imports, too.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use crate::driver::paths::digest::Digest;
use crate::driver::paths::files;
use crate::driver::paths::module::Module;
use crate::driver::paths::selection::{DEFAULT_OUTPUT, Selection};
use crate::driver::session::Session;
use crate::options::Unit;
use crate::translate::{Member, PackageFacts};

/// A package with more source than this is translated module by module.
const MOST_BYTES: u64 = 8 << 20;

pub struct Sources {
    modules: Vec<(Module, Vec<u8>)>,
    pub digest: Digest,
    facts: OnceLock<Option<PackageFacts>>,
}

impl Sources {
    /// A file that cannot be read counts as absent. If it is to be compiled, that is reported then.
    fn read(folder: &Path, session: &Session) -> Option<Self> {
        let mut modules = Self::read_one(folder, session)?;
        let mut room = MOST_BYTES.saturating_sub(size_of_sources(&modules));
        for sibling in imported_siblings(folder, modules.iter().map(|(_, bytes)| &bytes[..])) {
            let more = Self::read_one(&sibling, session).unwrap_or_default();
            if let Some(left) = room.checked_sub(size_of_sources(&more)) {
                room = left;
                modules.extend(more);
            }
        }
        (modules.len() > 1).then(|| {
            let digest =
                Digest::of(Vec::from_iter(modules.iter().map(|(module, bytes)| (module.stem(), bytes))));
            Sources { modules, digest, facts: OnceLock::new() }
        })
    }

    /// The modules of one top-level package; `None` if it is too large.
    fn read_one(folder: &Path, session: &Session) -> Option<Vec<(Module, Vec<u8>)>> {
        let root = folder.parent()?;
        let paths = Selection::of_modules(Vec::new(), DEFAULT_OUTPUT.into()).files_under(folder).ok()?;
        let is_member = |path: &&PathBuf| {
            let inside = path.strip_prefix(folder).unwrap_or(path);
            path.extension().is_some_and(|it| it == "py")
                && !is_test(inside)
                && !session.config.excludes(path)
        };
        let members = paths
            .iter()
            .filter(is_member)
            .filter_map(|path| Module::under(root, path.strip_prefix(root).ok()?));
        let members: Vec<Module> = members.collect();
        let size: u64 =
            members.iter().filter_map(|module| module.path.metadata().ok()).map(|it| it.len()).sum();
        let read = |module: Module| files::read(&module.path).ok().map(|bytes| (module, bytes));
        (size <= MOST_BYTES).then(|| members.into_iter().filter_map(read).collect())
    }

    /// Analyses the package, once. That recurses over expressions, as translating does.
    pub fn facts(&self, Session { options, jobs, .. }: &Session) -> Option<&PackageFacts> {
        let lower = |(module, bytes): &(Module, Vec<u8>)| {
            let unit =
                Unit { name: &module.name, file_name: &module.file_name(), bytes, neighbours: &|_| None };
            Member::of(&unit, options)
        };
        let analyse = || {
            // A job that waited for others would take on one of its own pool meanwhile, which may want these facts.
            let members = std::thread::scope(|scope| scope.spawn(|| jobs.map(&self.modules, lower)).join());
            Some(PackageFacts::of(&Vec::from_iter(members.ok()?.ok()?.into_iter().flatten()), options))
        };
        self.facts.get_or_init(|| catch_unwind(AssertUnwindSafe(analyse)).ok()?).as_ref()
    }
}

fn size_of_sources(modules: &[(Module, Vec<u8>)]) -> u64 {
    modules.iter().map(|(_, bytes)| bytes.len() as u64).sum()
}

/// The packages beside this one that a line of its sources appears to import; every build asks, so nothing is parsed. Among installed packages, only those of its
/// own distribution count, as the others may be anybody's and are seldom compiled.
fn imported_siblings<'a>(folder: &Path, sources: impl Iterator<Item = &'a [u8]>) -> Vec<PathBuf> {
    let top_level = |module: &'a [u8]| {
        let name = module
            .trim_ascii_start()
            .split(|byte| byte.is_ascii_whitespace() || b".;".contains(byte))
            .next()?;
        std::str::from_utf8(name)
            .ok()
            .filter(|name| !name.is_empty() && name.chars().all(unicode_ident::is_xid_continue))
    };
    let imported = |line: &'a [u8]| {
        let line = line.trim_ascii_start();
        let (modules, count) = match line.strip_prefix(b"from ") {
            Some(rest) => (rest, 1),
            None => (line.strip_prefix(b"import ").unwrap_or_default(), usize::MAX),
        };
        modules.split(|&byte| byte == b',').take(count).filter_map(top_level)
    };
    let lines = sources.flat_map(|bytes| {
        bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes).split(|byte| b"\r\n".contains(byte))
    });
    let names: BTreeSet<&str> = lines.flat_map(imported).filter(|name| !is_test(Path::new(name))).collect();
    let is_sibling = |path: &PathBuf| path != folder && path.join("__init__.py").is_file();
    let mut siblings: Vec<PathBuf> =
        names.iter().map(|name| folder.with_file_name(name)).filter(is_sibling).collect();
    let lists = |record: &str, package: &Path| {
        let prefix = format!("{}/", package.file_name().unwrap_or_default().to_string_lossy());
        record.lines().any(|line| line.starts_with(&prefix))
    };
    let beside =
        fs::read_dir(files::folder_of(folder)).into_iter().flatten().flatten().map(|entry| entry.path());
    let distributions = beside.filter(|path| path.extension().is_some_and(|it| it == "dist-info"));
    for distribution in distributions {
        if !siblings.is_empty()
            && let Ok(record) = fs::read_to_string(distribution.join("RECORD"))
        {
            let has_package = lists(&record, folder);
            siblings.retain(|sibling| lists(&record, sibling) == has_package);
        }
    }
    siblings
}

/// Tests pass odd types on purpose, which would only spoil the hints.
fn is_test(path: &Path) -> bool {
    path.iter().any(|part| part == "tests" || part == "test" || part.as_encoded_bytes().starts_with(b"test_"))
}

#[derive(Default)]
pub struct Packages(Mutex<HashMap<PathBuf, Option<Arc<Sources>>>>);

impl Packages {
    /// `None` for a module that stands alone, or when facts would be of no use.
    pub fn of(&self, module: &Module, session: &Session) -> Option<Arc<Sources>> {
        let depth = module.stem().matches('/').count();
        let path = files::absolute(&module.path);
        let folder = path.ancestors().nth(depth).filter(|_| depth > 0 && session.options.specialize)?;
        let mut known = self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let sources =
            known.entry(folder.to_owned()).or_insert_with(|| Sources::read(folder, session).map(Arc::new));
        sources.clone().filter(|sources| sources.modules.iter().any(|(other, _)| other.name == module.name))
    }
}
