//! Finds the scopes, and notes how each uses its names. The tree is walked in the order of
//! evaluation, which is the order in which the interpreter numbers a function's variables.

mod definitions;
mod expressions;
mod statements;

use rustc_hash::FxHashSet;

use super::walk::{operands, values};
use super::*;
use crate::syntax::tree::*;

pub fn collect(tree: &Module) -> Result<Scopes, Diagnostic> {
    let mut scopes = Scopes {
        scopes: PrimaryMap::new(),
        variables: PrimaryMap::new(),
        children: FxHashMap::default(),
        annotations_are_text: tree.body.iter().any(imports_future_annotations),
    };
    let current = scopes.scopes.push(Scope::new(ScopeKind::Module, None, None));
    let mut collector =
        Collector { tree, scopes, current, is_conditional: false, read_early: FxHashSet::default() };
    collector.body(&tree.body)?;
    Ok(collector.scopes)
}

fn imports_future_annotations(statement: &Stmt) -> bool {
    matches!(&statement.kind, StmtKind::ImportFrom { module: Some(module), level: 0, names, .. }
        if module.text == "__future__" && names.iter().any(|alias| alias.name.text == "annotations"))
}

struct Collector<'a> {
    tree: &'a Module,
    scopes: Scopes,
    current: ScopeId,
    /// Whether the statement is inside a compound statement of its scope.
    is_conditional: bool,
    /// The names that each comprehension has read, itself or through those inside it, without binding them.
    read_early: FxHashSet<(ScopeId, &'a str)>,
}

impl<'a> Collector<'a> {
    fn scope(&mut self) -> &mut Scope {
        &mut self.scopes.scopes[self.current]
    }

    fn symbol(&mut self, name: &str) -> &mut Symbol {
        self.symbol_in(self.current, name)
    }

    fn symbol_in(&mut self, scope: ScopeId, name: &str) -> &mut Symbol {
        let scope = &mut self.scopes.scopes[scope];
        let name = scope.mangle(name).into_owned();
        scope.symbols.entry(name).or_default()
    }

    fn bind(&mut self, name: &str) {
        let symbol = self.symbol(name);
        (symbol.is_bound, symbol.is_assigned) = (true, true);
    }

    fn bind_parameter(&mut self, name: &str) {
        self.bind(name);
        self.symbol(name).is_parameter = true;
    }

    fn within<T>(&mut self, kind: ScopeKind, span: Span, visit: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, Scopes { scopes, children, .. }) = (self.current, &mut self.scopes);
        let open = || scopes.push(Scope::new(kind, Some(outer), scopes[outer].mangling.clone()));
        self.current = *children.entry((outer, kind, span)).or_insert_with(open);
        let was_conditional = std::mem::take(&mut self.is_conditional);
        let result = visit(self);
        (self.current, self.is_conditional) = (outer, was_conditional);
        result
    }
}
