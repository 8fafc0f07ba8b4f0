//! What the modules of a package appear to define: their classes, globals and annotations.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Hint;
use super::names::{ClassId, ModuleId, Names};
use super::package::Merged;
use crate::ir::{FuncId, Module};

#[derive(Default)]
pub struct Summary {
    pub classes: PrimaryMap<ClassId, Class>,
    pub(super) merged: Merged,
    pub(super) by_body: FxHashMap<FuncId, ClassId>,
    pub names: Names,
    pub observed: SecondaryMap<FuncId, super::Observed>,
    /// For each module, the roots of the hierarchies that it defines or names a class of.
    pub(super) familiar: FxHashSet<(ModuleId, ClassId)>,
    pub functions: SecondaryMap<FuncId, Declared>,
    /// For each name of a member, the classes that define it.
    pub(super) definers: FxHashMap<String, Vec<ClassId>>,
}

#[derive(Default)]
pub struct Class {
    pub name: String,
    /// Tells it from the other classes of the package that have its name.
    pub label: String,
    /// The first base that the package defines.
    pub base: Option<ClassId>,
    /// How many classes of the package derive from it.
    pub descendants: u32,
    /// Whether a base from elsewhere, a decorator or a hook may change how attributes are stored.
    pub has_custom_storage: bool,
    pub members: FxHashMap<String, Member>,
    pub fields: Vec<(String, Hint)>,
    /// The members that are bound to literals, or are annotated.
    pub(super) values: FxHashMap<String, Hint>,
    /// Whether `dataclass` writes its `__init__`, from `fields`.
    pub is_dataclass: bool,
    pub is_frozen: bool,
    /// Whether `dataclass` writes its `__eq__`.
    pub compares_fields: bool,
    pub is_named_tuple: bool,
    pub is_enum: bool,
    pub is_int_enum: bool,
    /// Whether it appears to be an enum of any kind, whose members are not the values that are written.
    pub is_any_enum: bool,
    pub has_slots: bool,
    /// The names in `__slots__`.
    pub slots: Vec<String>,
    /// The members whose values may be objects of classes that can change.
    pub mutable_values: Vec<String>,
    /// Whether a class derives from it and from one of elsewhere, and so may keep its fields in a dict.
    pub is_mixed_in: bool,
    pub has_bases: bool,
    /// Whether it names a metaclass other than `ABCMeta`, which may have a say in a call of the class.
    pub has_metaclass: bool,
    pub(super) inner_classes: FxHashMap<String, ClassId>,
    pub(super) has_outside_base: bool,
    pub body: Option<FuncId>,
    /// The fields of an instance, in the order in which it is expected to keep them; see [`super::layouts`].
    pub layout: Option<Vec<String>>,
    /// The fields whose `default_factory` is a builtin container, with that.
    pub factories: FxHashMap<String, Hint>,
    /// Whether some `field(...)` asks for more than a default.
    pub has_field_options: bool,
    /// The names in `__match_args__`, if that is written out.
    pub(super) match_args: Option<Vec<String>>,
    pub setters: FxHashMap<String, FuncId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Member {
    Method(FuncId),
    Property(FuncId),
    Static(FuncId),
    OfClass(FuncId),
    /// A function with another decorator.
    Wrapped(FuncId),
    Value,
}

/// The annotations of a function, or of the module's body.
#[derive(Clone, Default)]
pub struct Declared {
    pub variables: Vec<(String, Hint)>,
    pub result: Hint,
    /// The class whose instances its first parameter takes.
    pub owner: Option<ClassId>,
    /// For a class method of a class with no known subclass, that class.
    pub given_class: Option<ClassId>,
}

impl Summary {
    pub fn functions(&self) -> &Module {
        &self.merged.module
    }

    pub fn module_of(&self, function: FuncId) -> ModuleId {
        self.merged.module_of(function)
    }

    /// The functions of the part with this index.
    pub fn range_of(&self, part: usize) -> std::ops::Range<usize> {
        self.merged.ranges[part].clone()
    }

    /// Whether a value of which nothing is known, in a function, may well be an instance of the class.
    pub(super) fn is_familiar(&self, function: FuncId, class: ClassId) -> bool {
        self.familiar.contains(&(self.module_of(function), self.root(class)))
    }

    /// The class and its bases, nearest first.
    pub fn lineage(&self, class: ClassId) -> impl Iterator<Item = ClassId> + '_ {
        std::iter::successors(Some(class), |&class| self.classes[class].base)
    }

    pub fn is_int_enum(&self, hint: &Hint) -> bool {
        matches!(*hint, Hint::Instance(class) if self.classes[class].is_int_enum)
    }

    pub fn root(&self, class: ClassId) -> ClassId {
        self.lineage(class).last().unwrap_or(class)
    }

    pub fn common_base(&self, a: ClassId, b: ClassId) -> Option<ClassId> {
        self.lineage(a).find(|&base| self.lineage(b).any(|other| other == base))
    }

    pub fn has_custom_storage(&self, class: ClassId) -> bool {
        self.lineage(class).any(|class| self.classes[class].has_custom_storage)
    }

    pub fn member(&self, class: ClassId, name: &str) -> Option<Member> {
        self.lineage(class).find_map(|class| self.classes[class].members.get(name).copied())
    }

    pub fn value_hint(&self, class: ClassId, name: &str) -> Hint {
        self.lineage(class)
            .find_map(|class| self.classes[class].values.get(name).cloned())
            .unwrap_or_default()
    }

    /// The attributes that positional patterns are expected to stand for.
    pub fn match_args(&self, class: ClassId) -> Vec<&str> {
        match &self.classes[class].match_args {
            Some(written) => written.iter().map(String::as_str).collect(),
            None => self.generated_fields(class),
        }
    }

    /// The parameters of the constructor of a dataclass or a named tuple.
    pub fn generated_fields(&self, class: ClassId) -> Vec<&str> {
        let mut lineage: Vec<&Class> = self.lineage(class).map(|class| &self.classes[class]).collect();
        lineage.retain(|class| class.is_dataclass || class.is_named_tuple);
        lineage.iter().rev().flat_map(|class| &class.fields).map(|(name, _)| name.as_str()).collect()
    }

    /// What `name` may be on an instance of `class` or of a subclass.
    pub fn candidates(&self, class: ClassId, name: &str) -> Vec<Member> {
        let derives = |definer: ClassId| self.lineage(definer).skip(1).any(|base| base == class);
        let overrides =
            if self.classes[class].descendants == 0 { Vec::new() } else { self.defined(name, derives) };
        self.member(class, name).into_iter().chain(overrides).collect()
    }

    /// What the classes that `accepts` define under a name. If very many do, only the first of them count.
    pub(super) fn defined(&self, name: &str, accepts: impl Fn(ClassId) -> bool) -> Vec<Member> {
        let definers =
            self.definers.get(name).into_iter().flatten().take(1024).filter(|&&definer| accepts(definer));
        definers.take(64).map(|&definer| self.classes[definer].members[name]).collect()
    }
}
