//! The slots of a frame, and reading, binding and deleting names.

use super::*;
use crate::ir::{Local, LocalKind};
use crate::scope::Access;

impl Lowerer<'_> {
    /// Lays out the frame as the interpreter would, and makes the function's own cells.
    pub(super) fn declare_locals(&mut self) {
        let (scopes, scope) = (self.scopes, self.scope());
        let (parameters, others) = scope.variables.split_at(self.code.function.signature.count());
        // The interpreter would copy a class's named cells into its namespace.
        let is_named =
            |&variable: &VarId| scope.kind != ScopeKind::Class || scopes[variable].name == scope::CLASS_CELL;
        let (named, hidden): (Vec<VarId>, Vec<VarId>) = others.iter().copied().partition(is_named);
        let (mut cells, plain): (Vec<VarId>, Vec<VarId>) =
            named.into_iter().partition(|&id| scopes[id].is_captured);
        cells.sort_by_key(|&cell| &scopes[cell].name);
        for &variable in parameters.iter().chain(&plain).chain(&cells) {
            self.add_local(
                variable,
                if scopes[variable].is_captured { LocalKind::Cell } else { LocalKind::Plain },
            );
        }
        scope.free.iter().for_each(|&variable| self.add_local(variable, LocalKind::Free));
        hidden.iter().for_each(|&variable| self.add_local(variable, LocalKind::Hidden));
        for (index, &variable) in scope.variables.iter().enumerate() {
            let contents = if index < parameters.len() { self.slot(variable) } else { Operand::Null };
            self.make_cell(variable, contents);
        }
    }

    fn add_local(&mut self, variable: VarId, kind: LocalKind) {
        let name = match self.scopes[variable].name.as_str() {
            scope::FORMAT if self.scope().kind == ScopeKind::Annotations => "format",
            name => name,
        };
        self.locals.insert(variable, self.code.function.locals.push(Local { name: name.to_owned(), kind }));
    }

    fn make_cell(&mut self, variable: VarId, contents: Operand) {
        if self.scopes[variable].is_captured {
            let cell = self.code.call(&core::NEW_CELL, &[contents]);
            self.code.store_local(self.locals[&variable], cell);
        }
    }

    /// Lowers `body` in an inlined scope, whose variables are new each time and do not outlive it.
    pub(super) fn inlined(&mut self, scope: ScopeId, body: impl FnOnce(&mut Self) -> Operand) -> Operand {
        let outer_scope = std::mem::replace(&mut self.scope, scope);
        let variables = &self.scope().variables;
        for &variable in variables {
            self.add_local(variable, LocalKind::Hidden);
            self.make_cell(variable, Operand::Null);
        }
        let clear = |this: &mut Self| {
            variables.iter().for_each(|variable| this.code.store_local(this.locals[variable], Operand::Null));
        };
        // An error that nothing catches ends the frame, and the variables with it.
        let may_be_caught = self.try_depth > 0 || self.has_cleanup();
        let result = if may_be_caught { self.with_cleanup(body, clear) } else { body(self) };
        clear(self);
        self.scope = outer_scope;
        result
    }

    /// What the slot of a variable holds: its value, or its cell.
    pub(super) fn slot(&self, variable: VarId) -> Operand {
        Operand::Local(self.locals[&variable])
    }

    pub(super) fn load_name(&mut self, name: &str) -> Operand {
        if name == "__debug__" {
            let is_debug = self.code.call(&language::DEBUG, &[]);
            return self.code.call(&core::BOOL_OBJECT, &[is_debug]);
        }
        match self.scope().access(name) {
            Access::Variable(variable) => self.load_variable(variable),
            Access::Global => {
                let site = self.global_site(name);
                self.code.call(&core::LOAD_GLOBAL, &[site])
            }
            Access::Class { namespace, otherwise } => {
                let namespace = namespace.map_or(Operand::Null, |cell| self.slot(cell));
                if let Some(variable) = otherwise {
                    let args = [
                        namespace,
                        self.mangled(name),
                        self.slot(variable),
                        Operand::Slot(self.locals[&variable]),
                    ];
                    return self.code.call(&language::LOAD_NAME_OR_CELL, &args);
                }
                let site = self.global_site(name);
                self.code.call(&language::LOAD_NAME, &[namespace, site])
            }
        }
    }

    pub(super) fn load_variable(&mut self, variable: VarId) -> Operand {
        let local = self.locals[&variable];
        if self.scopes[variable].is_captured {
            return self.code.call(&core::LOAD_CELL, &[Operand::Local(local), Operand::Slot(local)]);
        }
        let value = self.code.load_local(local);
        if self.scopes[variable].is_volatile { self.code.snapshot(value) } else { value }
    }

    pub(super) fn store_name(&mut self, name: &str, value: Operand) {
        match self.home(name) {
            Home::Variable(variable) => self.store_variable(variable, value),
            Home::Globals => {
                let site = self.global_site(name);
                self.code.run(&core::STORE_GLOBAL, &[site, value]);
            }
            Home::Namespace => {
                let name = self.mangled(name);
                self.code.run(&language::STORE_NAME, &[name, value]);
            }
        }
    }

    /// Storing [`Operand::Null`] unbinds the variable.
    pub(super) fn store_variable(&mut self, variable: VarId, value: Operand) {
        if self.scopes[variable].is_captured {
            self.code.run(&core::STORE_CELL, &[self.slot(variable), value]);
        } else {
            self.code.store_local(self.locals[&variable], value);
        }
    }

    pub(super) fn delete_name(&mut self, name: &str) {
        if let Home::Variable(variable) = self.home(name) {
            self.load_variable(variable);
        }
        self.unbind(name, &language::DELETE_NAME);
    }

    /// Unbinds the name of an `except` clause, which may be unbound already.
    pub(super) fn forget_name(&mut self, name: &str) {
        self.unbind(name, &language::FORGET_NAME);
    }

    fn unbind(&mut self, name: &str, from_mapping: &'static Primitive) {
        match self.home(name) {
            Home::Variable(variable) => self.store_variable(variable, Operand::Null),
            home => {
                let name = self.mangled(name);
                self.code.run(from_mapping, &[name, flag(home == Home::Globals)]);
            }
        }
    }

    fn home(&self, name: &str) -> Home {
        match self.scope().access(name) {
            Access::Variable(variable) | Access::Class { otherwise: Some(variable), .. } => {
                Home::Variable(variable)
            }
            Access::Global => Home::Globals,
            Access::Class { otherwise: None, .. } => Home::Namespace,
        }
    }

    fn global_site(&mut self, name: &str) -> Operand {
        self.code.global_site(&self.scope().mangle(name))
    }

    pub(super) fn mangled(&mut self, name: &str) -> Operand {
        self.text(&self.scope().mangle(name))
    }
}

/// Where binding a name puts the value.
#[derive(PartialEq)]
enum Home {
    Variable(VarId),
    Globals,
    Namespace,
}
