//! `while` and `for`. Every `for` becomes a counter that goes up by one, and a rule for its items.

use super::items::Items;
use super::*;
use crate::kernels::threads;

pub struct Enclosing {
    /// The types at the top of the loop, and after it.
    types: Bindings,
    /// `types`, joined with those at each jump so far.
    seen: Bindings,
    /// Set by `break`, if the loop has an `else`.
    broke: Option<Var>,
    /// Whether the body has an `array += ...`, which threads would race on.
    pub updates_array: bool,
}

impl Lowerer<'_, '_> {
    pub(super) fn while_loop(
        &mut self,
        test: ExprId,
        body: &[tree::Stmt],
        orelse: &[tree::Stmt],
    ) -> Result<()> {
        let broke = self.break_flag(orelse);
        let mut is_endless = false;
        let (block, _) = self.settle(broke, |it| {
            let test = it.condition(test)?;
            is_endless = test == Expr::Int(1);
            it.break_if(logic("not", [test]));
            it.statements(body)
        })?;
        if is_endless && !threads::breaks(&block) {
            self.bindings = None;
        }
        self.emit(Stmt::Loop(block));
        self.loop_else(broke, orelse)
    }

    pub(super) fn for_loop(
        &mut self,
        target: ExprId,
        iter: ExprId,
        body: &[tree::Stmt],
        orelse: &[tree::Stmt],
    ) -> Result<()> {
        let is_shared = self.request.mode.is_parallel && self.library_call(iter)?.0 == "numba.prange";
        let outer_lists = self.iterated.len();
        let (mut items, count) = self.items(iter)?;
        let (mut start, mut stop) = (Expr::Int(0), count);
        if let (Items::Range { start: first, step: Expr::Int(1) }, Expr::Op("trips", _, bounds)) =
            (&mut items, &stop)
        {
            (start, stop) = (std::mem::replace(first, Expr::Int(0)), bounds[1].clone());
        }
        let (broke, counter) = (self.break_flag(orelse), self.temporary(Slot::Number(I8)));
        let (mut body, updates_array) = self.settle(broke, |it| {
            let item = it.item(&items, &Expr::Var(counter))?;
            it.assign(target, item)?;
            it.statements(body)
        })?;
        self.iterated.truncate(outer_lists);
        let grids = items.grids();
        if let [grid] = grids[..]
            && !grid.shape.is_empty()
            && stop == arrays::size(&grid.shape)
            && !threads::breaks(&body)
        {
            body.insert(0, Stmt::Assign(counter, grid.position()));
            self.block.extend(nest(&grid.indices, &grid.shape, body, Schedule::InOrder));
            return self.loop_else(broke, orelse);
        }
        body.splice(..0, grids.iter().flat_map(|grid| grid.unravel(counter)));
        let shared = threads::share(&body, counter).filter(|_| is_shared && !updates_array);
        if shared.is_some() {
            self.forget_private_arrays(&body);
        }
        self.emit(Stmt::For { counter, start, stop, body, schedule: shared.unwrap_or(Schedule::InOrder) });
        self.loop_else(broke, orelse)
    }

    /// An array that is bound inside a shared loop belongs to one thread, and ends with it.
    fn forget_private_arrays(&mut self, body: &[Stmt]) {
        let written = writes(body);
        for (name, of) in self.bindings.clone().unwrap_or_default() {
            let home = self.home(&name, &of);
            if home.iter().any(|var| self.vars[*var].slot == Slot::Owner && written.contains(var)) {
                self.bind(&name, Type::Mixed);
            }
        }
    }

    fn break_flag(&mut self, orelse: &[tree::Stmt]) -> Option<Var> {
        (!orelse.is_empty()).then(|| self.variable(Slot::Number(B1), Expr::Int(0)))
    }

    fn loop_else(&mut self, broke: Option<Var>, orelse: &[tree::Stmt]) -> Result<()> {
        let Some(broke) = broke.filter(|_| self.bindings.is_some()) else { return Ok(()) };
        self.fork(Expr::Var(broke), |_| Ok(()), |it| it.statements(orelse))
    }

    /// Lowers a loop's body until the types at its top cover those of every jump back.
    fn settle(
        &mut self,
        broke: Option<Var>,
        mut body: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<(Vec<Stmt>, bool)> {
        let (span, entry) = (self.span, self.bindings.clone().unwrap_or_default());
        let mut types =
            self.settled.get(&span).map_or(entry.clone(), |last| names::join(entry.clone(), last));
        loop {
            self.bindings = Some(types.clone());
            self.loops.push(Enclosing { seen: types.clone(), types, broke, updates_array: false });
            let (mut block, ()) = self.nested(|it| {
                body(it)?;
                if it.bindings.is_some() { it.jump(Stmt::Continue) } else { Ok(()) }
            })?;
            let done = self.loops.pop().expect("it was pushed above");
            types = done.seen;
            if types == done.types {
                block.pop_if(|last| matches!(last, Stmt::Continue));
                self.convert(&entry, &types)?;
                self.settled.insert(span, types.clone());
                self.bindings = Some(types);
                return Ok((block, done.updates_array));
            }
        }
    }

    pub(super) fn jump(&mut self, jump: Stmt) -> Result<()> {
        let here = self.bindings.take().unwrap_or_default();
        let enclosing = self.loops.last_mut().expect("validation allows a jump only in a loop");
        enclosing.seen = names::join(std::mem::take(&mut enclosing.seen), &here);
        let (types, broke) = (enclosing.seen.clone(), enclosing.broke);
        self.convert(&here, &types)?;
        if let (Stmt::Break, Some(broke)) = (&jump, broke) {
            self.emit(Stmt::Assign(broke, Expr::Int(1)));
        }
        self.emit(jump);
        Ok(())
    }
}
