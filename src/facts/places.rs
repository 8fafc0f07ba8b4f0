//! The hint of everything in a package that holds a value, and the questions that the specialiser asks of those.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::agenda::Agenda;
use super::names::{ModuleId, Name};
use super::summary::Member;
use super::{ClassId, Heat, Hint, Summary, operators};
use crate::ir::*;
use crate::library::{self, Container};

/// Something that holds a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place<'a> {
    Local(FuncId, LocalId),
    Result(FuncId),
    Global(ModuleId, &'a str),
    /// Shared by a whole hierarchy of classes, which its root stands for.
    Field(ClassId, &'a str),
    /// What is stored in that field on instances that are taken for this very class.
    OwnField(ClassId, &'a str),
    /// An attribute of the classes of a hierarchy.
    ClassValue(ClassId, &'a str),
}

#[derive(Clone, Default)]
pub(super) struct Entry {
    pub(super) hint: Hint,
    pub(super) is_declared: bool,
}

#[derive(Clone)]
pub struct Hints<'a> {
    pub(super) module: &'a Module,
    pub summary: &'a Summary,
    pub(super) places: FxHashMap<Place<'a>, Entry>,
    pub(super) regs: SecondaryMap<FuncId, SecondaryMap<Reg, Hint>>,
    /// For each field name, the hierarchies that have it.
    pub(super) fields: IndexMap<&'a str, Vec<ClassId>, FxBuildHasher>,
    /// The value of each global that one statement binds to a literal, and `None` for the other globals.
    pub(super) globals: FxHashMap<(ModuleId, &'a str), Option<&'a Constant>>,
    /// For each free variable, the local that it is.
    pub(super) outer_variables: FxHashMap<(FuncId, LocalId), (FuncId, LocalId)>,
    pub(super) has_changed: bool,
    /// Must hear of every read and change of `places` and `fields`, and of every change of `regs`.
    pub(super) agenda: Agenda,
    /// During a trial, the one function whose hints may change.
    pub(super) confined: Option<FuncId>,
}

impl<'a> Hints<'a> {
    pub fn at(&self, place: Place) -> Hint {
        self.agenda.note_read_of(place);
        // The map only compares the key, so it may borrow for less than the hints do.
        let places: &FxHashMap<Place, Entry> = &self.places;
        places.get(&place).map(|entry| entry.hint.clone()).unwrap_or_default()
    }

    pub fn reg(&self, function: FuncId, reg: Reg) -> &Hint {
        &self.regs[function][reg]
    }

    /// The literal that a function's own module binds a global to.
    pub fn literal_global(&self, function: FuncId, name: &str) -> Option<&'a Constant> {
        let globals: &FxHashMap<(ModuleId, &str), _> = &self.globals;
        globals.get(&(self.summary.module_of(function), name)).copied().flatten()
    }

    pub fn global(&self, function: FuncId, name: &str) -> Hint {
        self.of_name(self.summary.names.global(self.summary.module_of(function), name))
    }

    pub fn member_of(&self, module: ModuleId, name: &str) -> Hint {
        self.of_name(self.summary.names.member(module, name))
    }

    pub(super) fn of_name(&self, name: Name) -> Hint {
        match name {
            Name::Class(class) => Hint::Class(class),
            Name::Global(module, name) => self.at(Place::Global(module, name)),
            Name::Module(module) => Hint::Module(module),
            Name::Outside(dotted) => operators::member(&dotted),
        }
    }

    /// The field that `receiver.name` in a function appears to be, if it is one.
    pub fn field(&self, function: FuncId, receiver: &Hint, name: &str) -> Option<Place<'a>> {
        self.agenda.note_read(name);
        let (&name, roots) = self.fields.get_key_value(name)?;
        let mut familiar = roots.iter().copied().filter(|&root| self.summary.is_familiar(function, root));
        let is_callable = |root| {
            let hint = self.at(Place::Field(root, name));
            matches!(hint, Hint::Unknown | Hint::Function(_) | Hint::Several(_) | Hint::Callable(_))
        };
        let root = match receiver.present() {
            Hint::Instance(class) => Some(self.summary.root(*class)).filter(|root| roots.contains(root))?,
            Hint::Unknown | Hint::Mixed if library::is_common_method(name) && is_callable(roots[0]) => {
                return None;
            }
            Hint::Unknown => familiar.next()?,
            // A mixture that was observed has classes from elsewhere.
            Hint::Mixed if self.summary.observed[function].heat != Heat::Unknown => return None,
            Hint::AnyInstance | Hint::Mixed => {
                let first = familiar.next()?;
                let hint = self.at(Place::Field(first, name));
                familiar.take(16).all(|root| self.at(Place::Field(root, name)) == hint).then_some(first)?
            }
            _ => return None,
        };
        Some(Place::Field(root, name))
    }

    /// The hint for a field of a receiver. If the classes of its hierarchy disagree, the nearest one decides.
    pub fn of_field(&self, field: Place, receiver: &Hint) -> Hint {
        let shared = self.at(field);
        let (Place::Field(_, name), &Hint::Instance(class), Hint::Mixed | Hint::Of(Container::Iterable, _)) =
            (field, receiver.present(), shared.present())
        else {
            return shared;
        };
        let mut own = self.summary.lineage(class).map(|class| self.at(Place::OwnField(class, name)));
        own.find(|hint| *hint != Hint::Unknown).filter(|hint| hint.container().is_some()).unwrap_or(shared)
    }

    /// The same as [`Self::field`], unless a property or a method may have the name too.
    pub fn plain_field(&self, function: FuncId, receiver: &Hint, name: &str) -> Option<Place<'a>> {
        let is_plain =
            || self.members(function, receiver, name).iter().all(|&member| member == Member::Value);
        self.field(function, receiver, name).filter(|_| is_plain())
    }

    /// The attributes that a class pattern reads, if they all appear to be distinct fields.
    pub fn matched_fields(
        &self,
        function: FuncId,
        class: ClassId,
        positional: usize,
        keywords: &[&str],
    ) -> Option<Vec<String>> {
        let listed = self.summary.match_args(class);
        let names: indexmap::IndexSet<&str> =
            listed.get(..positional)?.iter().chain(keywords).copied().collect();
        let are_fields =
            names.iter().all(|name| self.plain_field(function, &Hint::Instance(class), name).is_some());
        (are_fields && names.len() == positional + keywords.len())
            .then(|| names.into_iter().map(str::to_owned).collect())
    }

    /// What `receiver.name` in a function may be among the members of the package's classes.
    pub fn members(&self, function: FuncId, receiver: &Hint, name: &str) -> Vec<Member> {
        let familiar = || self.summary.defined(name, |class| self.summary.is_familiar(function, class));
        match receiver.present() {
            Hint::Instance(class) => self.summary.candidates(*class, name),
            Hint::AnyInstance if !name.starts_with("__") => familiar(),
            Hint::Mixed if self.field(function, receiver, name).is_some() => familiar(),
            Hint::Unknown if !library::is_common_method(name) => familiar(),
            _ => Vec::new(),
        }
    }

    /// The variable that a local is, which for a free one belongs to an enclosing function.
    pub fn variable(&self, function: FuncId, local: LocalId) -> Place<'a> {
        let (function, local) =
            self.outer_variables.get(&(function, local)).copied().unwrap_or((function, local));
        Place::Local(function, local)
    }
}

pub(super) fn outer_variables(module: &Module) -> FxHashMap<(FuncId, LocalId), (FuncId, LocalId)> {
    let shared = || {
        let locals = module
            .functions
            .iter()
            .flat_map(|(id, function)| function.locals.iter().map(move |local| (id, local)));
        locals.filter(|(_, (_, local))| matches!(local.kind, LocalKind::Cell | LocalKind::Free))
    };
    let mut by_name = FxHashMap::default();
    shared().for_each(|(function, (id, local))| _ = by_name.entry((function, &local.name)).or_insert(id));
    let outer = |&(function, local): &(FuncId, LocalId)| {
        let Local { name, kind } = &module.functions[function].locals[local];
        let parent = module.functions[function].parent.filter(|_| *kind == LocalKind::Free)?;
        Some((parent, *by_name.get(&(parent, name))?))
    };
    let outermost = |variable| Some((variable, std::iter::successors(outer(&variable), outer).last()?));
    shared().filter_map(|(function, (id, _))| outermost((function, id))).collect()
}
