//! `while` and `for`. Every `for` becomes a counter that goes up by one, and a rule for its items.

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

enum Items {
    Range { start: Expr, step: Expr },
    Rows(Array),
    Flat(Array),
    Indices(Vec<Expr>),
    Choice(Value),
    Zip(Vec<Items>),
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
        let (mut items, count) = self.items(iter)?;
        let (mut start, mut stop) = (Expr::Int(0), count);
        if let (Items::Range { start: first, step: Expr::Int(1) }, Expr::Op("trips", _, bounds)) =
            (&mut items, &stop)
        {
            (start, stop) = (std::mem::replace(first, Expr::Int(0)), bounds[1].clone());
        }
        let (broke, counter) = (self.break_flag(orelse), self.temporary(Slot::Number(I8)));
        let (body, updates_array) = self.settle(broke, |it| {
            let item = it.item(&items, &Expr::Var(counter))?;
            it.assign(target, item)?;
            it.statements(body)
        })?;
        let sharing = threads::share(&body, counter).filter(|_| is_shared && !updates_array);
        if sharing.is_some() {
            self.forget_private_arrays(&body);
        }
        self.emit(Stmt::For { counter, start, stop, body, sharing });
        self.loop_else(broke, orelse)
    }

    /// An array that is bound inside a shared loop belongs to one thread, and ends with it.
    fn forget_private_arrays(&mut self, body: &[Stmt]) {
        let written: Vec<_> = flatten(body).into_iter().flat_map(Stmt::writes).collect();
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

    /// The path and arguments of a call of a library function; an empty path for anything else.
    fn library_call(&mut self, id: ExprId) -> Result<(String, Vec<ExprId>)> {
        if let ExprKind::Call { callee, arguments } = &self.tree[id].kind
            && let Some((Known::Path(path), _)) = self.outer_callee(*callee)?
            && (arguments.keywords.is_empty() || path == "builtins.enumerate")
        {
            let keywords = arguments.keywords.iter().map(|keyword| keyword.value);
            return Ok((path, arguments.positional.iter().copied().chain(keywords).collect()));
        }
        Ok(Default::default())
    }

    /// What a loop goes over, and how many items there are.
    fn items(&mut self, iter: ExprId) -> Result<(Items, Expr)> {
        let (path, arguments) = self.library_call(iter)?;
        match (path.as_str(), &arguments[..]) {
            ("builtins.range" | "numba.prange", [_] | [_, _] | [_, _, _]) => {
                let mut bounds = vec![Expr::Int(0), Expr::Int(0), Expr::Int(1)];
                for (at, &argument) in arguments.iter().enumerate() {
                    bounds[if arguments.len() == 1 { 1 } else { at }] = self.fixed_integer(argument)?;
                }
                let [start, stop, step] = bounds.try_into().expect("there are three");
                let is_stuck = int("eq", [step.clone(), Expr::Int(0)]);
                self.fail_if(is_stuck, "ValueError", "range() arg 3 must not be zero");
                Ok((
                    Items::Range { start: start.clone(), step: step.clone() },
                    int("trips", [start, stop, step]),
                ))
            }
            ("builtins.enumerate", [inner, first @ ..]) if first.len() < 2 => {
                let (inner, count) = self.items(*inner)?;
                let start = first.first().map_or(Ok(Expr::Int(0)), |&it| self.fixed_integer(it))?;
                Ok((Items::Zip(vec![Items::Range { start, step: Expr::Int(1) }, inner]), count))
            }
            ("builtins.zip", [_, ..]) => {
                let each = arguments.iter().map(|&inner| self.items(inner)).collect::<Result<Vec<_>>>()?;
                let (items, counts): (Vec<_>, Vec<_>) = each.into_iter().unzip();
                let least = counts.into_iter().reduce(|a, b| int("min", [a, b]));
                Ok((Items::Zip(items), least.expect("there is an argument")))
            }
            ("numpy.ndindex", [_, ..]) => {
                let mut shape = Vec::new();
                for &argument in &arguments {
                    let lengths = self.expression(argument).and_then(|it| self.snapshot(it))?;
                    shape.extend(self.shape(lengths)?);
                }
                Ok((Items::Indices(shape.clone()), arrays::size(&shape)))
            }
            _ => {
                let (iter, is_flat) = match &self.tree[iter].kind {
                    ExprKind::Attribute { value, name } if name.text == "flat" => (*value, true),
                    _ => (iter, false),
                };
                match self.expression(iter).and_then(|it| self.snapshot(it))? {
                    Value::Array(array) if is_flat => {
                        Ok((Items::Flat(array.clone()), arrays::size(&array.shape)))
                    }
                    Value::Array(array) => Ok((Items::Rows(array.clone()), array.shape[0].clone())),
                    Value::Tuple(items) => {
                        Ok((Items::Choice(Value::Tuple(items.clone())), Expr::Int(items.len() as i64)))
                    }
                    _ => self.unsupported("a loop over this"),
                }
            }
        }
    }

    fn fixed_integer(&mut self, id: ExprId) -> Result<Expr> {
        let value = self.expression(id).and_then(|it| self.snapshot(it))?;
        self.integer(value)
    }

    fn item(&mut self, items: &Items, at: &Expr) -> Result<Value> {
        Ok(match items {
            Items::Range { start, step } => {
                Value::new(I8, int("add", [start.clone(), int("mul", [at.clone(), step.clone()])]))
            }
            Items::Rows(array) => self.row(array, at.clone()),
            Items::Flat(array) => self.load(array, &unravel(at, &array.shape)).into(),
            Items::Indices(shape) => {
                Value::Tuple(unravel(at, shape).into_iter().map(|it| Value::new(I8, it)).collect())
            }
            Items::Choice(tuple) => self.tuple_item(tuple.clone(), at.clone())?,
            Items::Zip(all) => {
                Value::Tuple(all.iter().map(|each| self.item(each, at)).collect::<Result<_>>()?)
            }
        })
    }
}

/// The indices of the element that comes `at` in C order.
fn unravel(at: &Expr, shape: &[Expr]) -> Vec<Expr> {
    let (mut rest, mut indices) = (at.clone(), Vec::new());
    for length in shape.iter().skip(1).rev() {
        indices.push(int("mod", [rest.clone(), length.clone()]));
        rest = int("floordiv", [rest, length.clone()]);
    }
    indices.into_iter().chain([rest]).rev().collect()
}
