//! What an instance does with its parameters, and what it calls.

use cranelift_entity::PrimaryMap;
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::ir::*;
use super::types::Scalar;

type Instances = PrimaryMap<InstanceId, Instance>;

/// For each address that is stored through, a type that holds what is stored there.
#[derive(Default)]
pub struct Stores {
    pub through: FxHashMap<Var, Scalar>,
    pub into_captured: bool,
}

impl Stores {
    pub fn of(instances: &Instances, id: InstanceId) -> Stores {
        let (mut stores, all) = (Stores::default(), flatten(&instances[id].body));
        for statement in &all {
            match statement {
                Stmt::Store { address, value: Expr::Cast(of, ..), .. }
                | Stmt::Store { address, element: of, .. } => {
                    stores.note(address, *of);
                }
                Stmt::Call { callee: Callee::Instance(callee), args, .. } if *callee != id => {
                    let theirs = Stores::of(instances, *callee);
                    stores.into_captured |= theirs.into_captured;
                    for (parameter, arg) in instances[*callee].parameters.iter().flatten().zip(args) {
                        theirs.through.get(parameter).inspect(|&&of| _ = stores.note(arg, of));
                    }
                }
                Stmt::Call { callee: Callee::Linked { may_write: true, .. }, args, .. } => {
                    args.iter().for_each(|arg| _ = stores.note(arg, Scalar::F8));
                }
                _ => {}
            }
        }
        // A store through a view is a store into whatever the view may have been made from.
        while all
            .iter()
            .fold(false, |changed, statement| changed | stores.trace_back(&instances[id], id, statement))
        {
        }
        stores
    }

    fn trace_back(&mut self, instance: &Instance, id: InstanceId, statement: &Stmt) -> bool {
        let mut dests = statement.writes();
        if matches!(statement, Stmt::Call { callee: Callee::Instance(callee), .. } if *callee == id) {
            dests.extend(instance.parameters.iter().flatten());
        }
        dests.retain(|&dest| instance.vars[dest].slot == Slot::Address);
        let stored = dests.iter().filter_map(|dest| self.through.get(dest).copied()).reduce(Scalar::join);
        stored.is_some_and(|of| {
            statement.reads().into_iter().fold(false, |changed, it| changed | self.note(it, of))
        })
    }

    /// Returns whether this is news.
    fn note(&mut self, address: &Expr, of: Scalar) -> bool {
        match address {
            Expr::Op("at", _, args) => return self.note(&args[0], of),
            Expr::Captured(_, Part::Data) => self.into_captured = true,
            Expr::Var(var) => {
                let joined = self.through.get(var).map_or(of, |earlier| earlier.join(of));
                return self.through.insert(*var, joined) != Some(joined);
            }
            _ => {}
        }
        false
    }
}

/// Whether an integer variable is only ever read to be made a `float64`, so that the code for a float
/// serves an integer as well.
pub fn becomes_float(instances: &Instances, id: InstanceId, var: Var) -> bool {
    fn is_read_as_integer(value: &Expr, var: Var) -> bool {
        match value {
            Expr::Cast(_, Scalar::F8, inner) if **inner == Expr::Var(var) => false,
            _ => {
                *value == Expr::Var(var)
                    || value.children().iter().any(|child| is_read_as_integer(child, var))
            }
        }
    }
    flatten(&instances[id].body).into_iter().all(|statement| match statement {
        Stmt::Call { callee: Callee::Instance(callee), args, .. } if *callee != id => {
            instances[*callee].parameters.iter().flatten().zip(args).all(|(&theirs, arg)| match arg {
                Expr::Var(passed) if *passed == var => becomes_float(instances, *callee, theirs),
                _ => !is_read_as_integer(arg, var),
            })
        }
        _ => !statement.reads().into_iter().any(|value| is_read_as_integer(value, var)),
    })
}

/// Whether it compares floats, and does nothing else to them that finite numbers could make invalid.
pub fn only_compares_and_adds(instances: &Instances, id: InstanceId) -> bool {
    const COMPARISONS: &[&str] = &["lt", "le", "min", "max", "minimum", "maximum"];
    const HARMLESS: &[&str] =
        &["load", "add", "sub", "mul", "negative", "abs", "fabs", "eq", "ne", "isnan", "isinf", "isfinite"];
    let all: Vec<_> =
        reach(instances, [id]).into_iter().flat_map(|id| flatten(&instances[id].body)).collect();
    let has_operation = |test: &dyn Fn(&str) -> bool| {
        let mut fits = |it: &Expr| matches!(it, Expr::Op(name, of, _) if !of.is_integer() && test(name));
        all.iter().flat_map(|each| each.reads()).any(|value| value.any(&mut fits))
    };
    has_operation(&|name| COMPARISONS.contains(&name))
        && !has_operation(&|name| !COMPARISONS.contains(&name) && !HARMLESS.contains(&name))
        && !all.iter().any(|each| matches!(each, Stmt::Call { callee: Callee::Linked { .. }, .. }))
}

/// Some instances and all that they call, callees first.
pub fn reach(instances: &Instances, roots: impl IntoIterator<Item = InstanceId>) -> IndexSet<InstanceId> {
    fn visit(instances: &Instances, id: InstanceId, found: &mut IndexSet<InstanceId>) {
        for statement in flatten(&instances[id].body) {
            if let Stmt::Call { callee: Callee::Instance(callee), .. } = statement
                && *callee != id
                && !found.contains(callee)
            {
                visit(instances, *callee, found);
            }
        }
        found.insert(id);
    }
    let mut found = IndexSet::new();
    roots.into_iter().for_each(|id| visit(instances, id, &mut found));
    found
}
