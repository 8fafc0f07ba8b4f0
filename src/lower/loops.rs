//! `while`, `for` and `async for`. A loop has one header, which polls and is the target of its back edges.

use super::jumps::Exit;
use super::*;
use crate::ir::YieldKind;

impl Lowerer<'_> {
    pub(super) fn while_statement(&mut self, test: ExprId, body: &[Stmt], orelse: &[Stmt], span: Span) {
        let (ended, after) = (self.code.block(), self.code.block());
        self.at(span);
        let header = self.loop_header();
        self.begin(span);
        self.branch(test, false, ended);
        let exit = Exit::Loop { header, after, iterator: Operand::Null };
        self.enclosed(exit, self.code.handler(), |this| this.statements(body));
        self.goto(header);
        self.code.start(ended);
        self.statements(orelse);
        self.code.fall_into(after);
    }

    pub(super) fn for_statement(
        &mut self,
        is_async: bool,
        target: ExprId,
        iter: ExprId,
        body: &[Stmt],
        orelse: &[Stmt],
        span: Span,
    ) {
        let (after, outer_handler) = (self.code.block(), self.code.handler());
        let iterator = self.iterator(iter, is_async);
        self.iterate(iterator, is_async, Some(span), |this, item, header| {
            this.store(target, item);
            this.enclosed(Exit::Loop { header, after, iterator }, outer_handler, |this| {
                this.statements(body)
            });
        });
        self.statements(orelse);
        self.code.fall_into(after);
    }

    pub(super) fn iterator(&mut self, iter: ExprId, is_async: bool) -> Operand {
        let iterable = if is_async { self.expression(iter) } else { self.iterable(iter) };
        self.at(self.tree[iter].span);
        self.code.call(if is_async { &language::GET_AITER } else { &core::GET_ITER }, &[iterable])
    }

    /// Lowers `body` for each item; it is also given the header. Goes on when the iterator is exhausted.
    pub(super) fn iterate(
        &mut self,
        iterator: Operand,
        is_async: bool,
        statement: Option<Span>,
        body: impl FnOnce(&mut Self, Operand, BlockId),
    ) {
        let exhausted = self.code.block();
        let run = |this: &mut Self| {
            let header = this.loop_header();
            if let Some(span) = statement {
                this.code.push(Op::Statement(this.line(span)));
            }
            let item = if is_async {
                this.next_async(iterator, exhausted)
            } else {
                this.probe(&core::NEXT, &[iterator], 0, exhausted)[0]
            };
            body(this, item, header);
            this.goto(header);
        };
        self.with_cleanup(run, |this| this.keep_alive(iterator));
        self.code.start(exhausted);
    }

    fn loop_header(&mut self) -> BlockId {
        let header = self.code.block();
        self.code.fall_into(header);
        self.code.run(&core::POLL, &[]);
        header
    }

    fn next_async(&mut self, iterator: Operand, exhausted: BlockId) -> Operand {
        let next = |this: &mut Self| {
            let awaitable = this.code.call(&language::GET_ANEXT, &[iterator]);
            this.code.suspend(YieldKind::Delegate, awaitable)
        };
        self.with_cleanup(next, |this| {
            this.code.run(&language::END_ASYNC_FOR, &[]);
            this.goto(exhausted);
        })
    }
}
