//! What each name means. [`collect`] notes how every scope uses its names, and [`resolve`] then
//! decides where each one lives.
//!
//! A scope either has a frame of its own or is *inlined* in the frame of its parent, as most
//! comprehensions and all lists of type parameters are.

mod collect;
mod resolve;
mod walk;

use std::borrow::Cow;
use std::collections::BTreeSet;

use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::tree::{self, ExprId};
pub use walk::{annotations_of, can_be_deferred, operands};

/// The cells that a class body provides to the scopes inside it.
pub const CLASS_CELL: &str = "__class__";
pub const NAMESPACE_CELL: &str = "__classdict__";
pub const EXECUTED_ANNOTATIONS: &str = "__conditional_annotations__";
/// Variables that the source cannot name.
pub const OUTER_ITERATOR: &str = ".0";
pub const TYPE_PARAMS: &str = ".type_params";
pub const FORMAT: &str = ".format";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ScopeId(u32);
entity_impl!(ScopeId, "scope");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VarId(u32);
entity_impl!(VarId, "var");

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ScopeKind {
    Module,
    Class,
    /// A `def` or a `lambda`.
    Function,
    /// Of any kind, generator expressions included.
    Comprehension,
    TypeParams,
    /// The value of a type alias, or the bound or default of a type parameter.
    LazyValue,
    /// The annotations of a function, a class or the module.
    Annotations,
}

pub struct Scopes {
    scopes: PrimaryMap<ScopeId, Scope>,
    variables: PrimaryMap<VarId, Variable>,
    /// The parent is part of the key, because an annotation may be evaluated in two scopes.
    children: FxHashMap<(ScopeId, ScopeKind, Span), ScopeId>,
    /// Whether `from __future__ import annotations` is in force.
    pub annotations_are_text: bool,
}

pub struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<ScopeId>,
    pub is_inlined: bool,
    pub yields: bool,
    pub awaits: bool,
    /// Its own variables, parameters first and then in order of appearance.
    pub variables: Vec<VarId>,
    /// The variables of outer frames that its closure holds, sorted by name.
    pub free: Vec<VarId>,
    /// In a class or the module: whether any statement is annotated, and the annotations of plain names.
    pub has_annotations: bool,
    pub annotations: IndexMap<ExprId, String, FxBuildHasher>,
    /// Whether only a run can tell which of `annotations` count.
    pub annotations_are_conditional: bool,
    /// In a class: each `x` of a `self.x = ...` in its methods.
    pub stored_attributes: BTreeSet<String>,
    /// In a class: the first minor version of Python that gives it a `__classdictcell__`.
    pub shares_namespace_since: Option<u8>,
    /// In a comprehension: whether it calls `locals`, `eval` or the like.
    inspects_frame: bool,
    mangling: Option<Mangling>,
    symbols: IndexMap<String, Symbol, FxBuildHasher>,
}

#[derive(Clone)]
struct Mangling {
    /// Without leading underscores.
    class: String,
    /// Among the type parameters and bases of a generic class, only the parameters are private.
    only: Option<Vec<String>>,
}

pub struct Variable {
    pub name: String,
    pub scope: ScopeId,
    /// Whether another frame uses it, so that it lives in a cell.
    pub is_captured: bool,
    /// Whether `:=` may rebind it in the middle of an expression.
    pub is_volatile: bool,
    pub is_deleted: bool,
}

#[derive(Default)]
struct Symbol {
    is_parameter: bool,
    is_bound: bool,
    /// Bound by anything but an import.
    is_assigned: bool,
    is_read: bool,
    is_annotated: bool,
    is_volatile: bool,
    is_deleted: bool,
    declaration: Option<(Declaration, Span)>,
    access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Declaration {
    Global,
    Nonlocal,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    Global,
    Variable(VarId),
    /// A name that is looked for in the namespace of a class first.
    Class {
        /// The cell that holds the namespace; `None` in the frame of the class body itself.
        namespace: Option<VarId>,
        /// Where to look next; `None` for the globals.
        otherwise: Option<VarId>,
    },
}

pub fn analyze(tree: &tree::Module) -> Result<Scopes, Diagnostic> {
    let mut scopes = collect::collect(tree)?;
    resolve::resolve(&mut scopes)?;
    Ok(scopes)
}

impl std::ops::Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.scopes[id]
    }
}

impl std::ops::Index<VarId> for Scopes {
    type Output = Variable;

    fn index(&self, id: VarId) -> &Variable {
        &self.variables[id]
    }
}

impl Scopes {
    pub const MODULE: ScopeId = ScopeId(0);

    /// The scope that the node at `span` opens. The annotations of a class or the module have an empty span.
    pub fn child(&self, parent: ScopeId, kind: ScopeKind, span: Span) -> ScopeId {
        self.children[&(parent, kind, span)]
    }

    /// `scope` and the scopes around it, innermost first.
    pub fn outward(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> + '_ {
        std::iter::successors(Some(scope), |&inner| self[inner].parent)
    }

    /// The scope in whose frame `scope` runs.
    pub fn frame(&self, scope: ScopeId) -> ScopeId {
        self.outward(scope).find(|&outer| !self[outer].is_inlined).expect("the module has a frame")
    }

    /// Whether `scope` is in a function, and so may run any number of times.
    pub fn may_repeat(&self, scope: ScopeId) -> bool {
        self.outward(scope).any(|outer| self[outer].kind == ScopeKind::Function)
    }

    pub fn class_cell(&self, class: ScopeId, name: &str) -> Option<VarId> {
        self[class].variables.iter().copied().find(|&variable| self[variable].name == name)
    }
}

impl Scope {
    fn new(kind: ScopeKind, parent: Option<ScopeId>, mangling: Option<Mangling>) -> Self {
        Scope {
            kind,
            parent,
            is_inlined: kind == ScopeKind::TypeParams,
            yields: false,
            awaits: false,
            variables: Vec::new(),
            free: Vec::new(),
            has_annotations: false,
            annotations: IndexMap::default(),
            annotations_are_conditional: kind == ScopeKind::Module,
            stored_attributes: BTreeSet::new(),
            shares_namespace_since: None,
            inspects_frame: false,
            mangling,
            symbols: IndexMap::default(),
        }
    }

    /// `__name` becomes `_Class__name` inside a class.
    pub fn mangle<'n>(&self, name: &'n str) -> Cow<'n, str> {
        let is_private = name.starts_with("__") && !name.ends_with("__") && !name.contains('.');
        let applies = |mangling: &&Mangling| {
            is_private
                && !mangling.class.is_empty()
                && mangling.only.as_ref().is_none_or(|only| only.iter().any(|private| private == name))
        };
        match self.mangling.as_ref().filter(applies) {
            Some(mangling) => Cow::Owned(format!("_{}{name}", mangling.class)),
            None => Cow::Borrowed(name),
        }
    }

    /// `name` is as written.
    pub fn access(&self, name: &str) -> Access {
        self.symbols.get(&*self.mangle(name)).map_or(Access::Global, |symbol| symbol.access)
    }

    pub fn declares_global(&self, name: &str) -> bool {
        self.symbols.get(&*self.mangle(name)).is_some_and(|symbol| symbol.is_declared(Declaration::Global))
    }
}

impl Symbol {
    fn is_declared(&self, declaration: Declaration) -> bool {
        self.declaration.is_some_and(|(declared, _)| declared == declaration)
    }

    fn is_own(&self) -> bool {
        self.is_bound && self.declaration.is_none()
    }
}
