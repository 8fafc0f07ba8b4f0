//! Gives each scope its variables, and each name its [`Access`]. A variable that another frame
//! uses becomes a cell, and joins the closure of every frame in between.

use super::*;

pub fn resolve(scopes: &mut Scopes) -> Result<(), Diagnostic> {
    for id in scopes.scopes.keys() {
        if scopes[id].inspects_frame {
            expose_outer_variables(scopes, id);
        }
        for index in 0..scopes[id].symbols.len() {
            let name = scopes[id].symbols.get_index(index).expect("the index is in range").0.clone();
            scopes.scopes[id].symbols[index].access = access(scopes, id, &name)?;
        }
    }
    let Scopes { scopes, variables, .. } = scopes;
    for scope in scopes.values_mut() {
        scope.free.sort_by_key(|&variable| (&variables[variable].name, variable.0));
        scope.free.dedup();
    }
    Ok(())
}

/// From 3.12, `eval` in a comprehension sees the variables of the function around it as well.
fn expose_outer_variables(scopes: &mut Scopes, comprehension: ScopeId) {
    let parent = &scopes[scopes[comprehension].parent.expect("a comprehension is inside something")];
    if matches!(parent.kind, ScopeKind::Function | ScopeKind::Comprehension) {
        let variables = parent.symbols.iter().filter(|(_, symbol)| symbol.access != Access::Global);
        for name in variables.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            scopes.scopes[comprehension].symbols.entry(name).or_default();
        }
    }
}

/// The scopes around `id` have been resolved.
fn access(scopes: &mut Scopes, id: ScopeId, name: &str) -> Result<Access, Diagnostic> {
    let (kind, symbol) = (scopes[id].kind, &scopes[id].symbols[name]);
    let (is_volatile, is_deleted) = (symbol.is_volatile, symbol.is_deleted);
    match symbol.declaration {
        Some((Declaration::Global, _)) => return Ok(Access::Global),
        Some((Declaration::Nonlocal, span)) => {
            let variable = nonlocal(scopes, id, name, span)?;
            scopes.variables[variable].is_deleted |= is_deleted;
            let in_class = Access::Class { namespace: None, otherwise: Some(variable) };
            return Ok(if kind == ScopeKind::Class { in_class } else { Access::Variable(variable) });
        }
        None if kind == ScopeKind::Module => return Ok(Access::Global),
        None if symbol.is_bound && kind != ScopeKind::Class => {
            let variable = add_variable(scopes, id, name);
            scopes.variables[variable].is_volatile = is_volatile;
            scopes.variables[variable].is_deleted = is_deleted;
            return Ok(Access::Variable(variable));
        }
        None => {}
    }
    let Some(class) = visible_class(scopes, id, name) else {
        return Ok(find_outside(scopes, id, name).map_or(Access::Global, Access::Variable));
    };
    let otherwise = match scopes[class].symbols.get(name) {
        Some(symbol) if symbol.is_declared(Declaration::Global) => return Ok(Access::Global),
        Some(symbol) if symbol.is_own() => None,
        _ => find_outside(scopes, id, name),
    };
    let namespace = (scopes.frame(id) != class).then(|| {
        let cell = class_cell(scopes, class, NAMESPACE_CELL);
        capture(scopes, id, cell)
    });
    Ok(Access::Class { namespace, otherwise })
}

fn nonlocal(scopes: &mut Scopes, id: ScopeId, name: &str, span: Span) -> Result<VarId, Diagnostic> {
    let message = match find_outside(scopes, id, name) {
        Some(variable) if scopes[scopes[variable].scope].kind != ScopeKind::TypeParams => {
            return Ok(variable);
        }
        Some(_) => format!("`{name}` is a type parameter, so it cannot be declared nonlocal"),
        None if id == Scopes::MODULE => "`nonlocal` is not allowed at the top level of a module".to_owned(),
        None => format!("no enclosing function binds the nonlocal `{name}`"),
    };
    Err(Diagnostic::error(span, message))
}

/// The class in whose namespace `name` is looked for: only its body and its annotation scopes see it.
fn visible_class(scopes: &Scopes, id: ScopeId, name: &str) -> Option<ScopeId> {
    if name == EXECUTED_ANNOTATIONS || name == TYPE_PARAMS {
        return None;
    }
    let sees_through = |scope: &Scope| match scope.kind {
        ScopeKind::TypeParams => !scope.symbols.get(name).is_some_and(Symbol::is_own),
        kind => matches!(kind, ScopeKind::LazyValue | ScopeKind::Annotations),
    };
    let nearest = scopes.outward(id).find(|&outer| !sees_through(&scopes[outer]))?;
    (scopes[nearest].kind == ScopeKind::Class).then_some(nearest)
}

/// The variable of an enclosing scope that `name` refers to in `id`; `None` for a global.
fn find_outside(scopes: &mut Scopes, id: ScopeId, name: &str) -> Option<VarId> {
    let provides = |scope: &Scope| match scope.kind {
        ScopeKind::Class => [CLASS_CELL, NAMESPACE_CELL, EXECUTED_ANNOTATIONS].contains(&name),
        _ => scope.symbols.get(name).is_some_and(|symbol| symbol.is_own() || symbol.declaration.is_some()),
    };
    let owner = scopes.outward(id).skip(1).find(|&outer| provides(&scopes[outer]))?;
    let variable = if scopes[owner].kind == ScopeKind::Class {
        class_cell(scopes, owner, name)
    } else if let Access::Variable(variable) = scopes[owner].symbols[name].access {
        variable
    } else {
        return None;
    };
    Some(capture(scopes, id, variable))
}

fn capture(scopes: &mut Scopes, user: ScopeId, variable: VarId) -> VarId {
    let home = scopes.frame(scopes[variable].scope);
    let mut frame = scopes.frame(user);
    while frame != home {
        scopes.variables[variable].is_captured = true;
        scopes.scopes[frame].free.push(variable);
        frame = scopes.frame(scopes[frame].parent.expect("the variable's frame is further out"));
    }
    variable
}

fn class_cell(scopes: &mut Scopes, class: ScopeId, name: &str) -> VarId {
    let cell = scopes.class_cell(class, name).unwrap_or_else(|| add_variable(scopes, class, name));
    scopes.variables[cell].is_captured = true;
    cell
}

fn add_variable(scopes: &mut Scopes, scope: ScopeId, name: &str) -> VarId {
    let name = name.to_owned();
    let variable = Variable { name, scope, is_captured: false, is_volatile: false, is_deleted: false };
    let id = scopes.variables.push(variable);
    scopes.scopes[scope].variables.push(id);
    id
}
