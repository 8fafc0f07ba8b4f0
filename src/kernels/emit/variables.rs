//! Which variables a C function has, and which of them count references.

use indexmap::IndexSet;

use crate::kernels::ir::*;

/// Drops assignments that nothing reads, unless to a variable that is `kept`. Returns what is read.
pub fn prune(body: &mut Vec<Stmt>, kept: &[Var]) -> IndexSet<Var> {
    fn sweep(block: &mut Vec<Stmt>, read: &IndexSet<Var>) {
        block.retain(|statement| match statement {
            Stmt::Assign(var, _) => read.contains(var),
            _ => true,
        });
        block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| sweep(inner, read));
    }
    loop {
        let (mut read, length) = (reads(body), flatten(body).len());
        read.extend(kept);
        sweep(body, &read);
        if flatten(body).len() == length {
            return read;
        }
    }
}

/// The variables of a body, but for the counters that its loops declare.
pub fn mentioned(body: &[Stmt]) -> Vec<Var> {
    (&writes(body) | &reads(body)).difference(&counters(body)).copied().collect()
}

/// The owners that count references. The others only ever borrow from a parameter, or from an array that
/// is made outside all loops, and these last until the function returns.
pub fn counted(body: &[Stmt], vars: &Variables) -> IndexSet<Var> {
    let made = |block: &[Stmt]| -> IndexSet<Var> {
        let makers =
            flatten(block).into_iter().filter(|it| matches!(it, Stmt::Allocate { .. } | Stmt::Call { .. }));
        makers.flat_map(Stmt::writes).filter(|&var| vars[var].slot == Slot::Owner).collect()
    };
    let all = flatten(body);
    let loops = all.iter().filter(|each| each.is_loop());
    let mut fleeting: IndexSet<_> = loops.flat_map(|&each| made(std::slice::from_ref(each))).collect();
    loop {
        let before = fleeting.len();
        for statement in &all {
            if let Stmt::Assign(dest, Expr::Var(source)) = statement
                && fleeting.contains(source)
            {
                fleeting.insert(*dest);
            }
        }
        if fleeting.len() == before {
            return &made(body) | &fleeting;
        }
    }
}
