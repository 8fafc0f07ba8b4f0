//! The C of one body: the visitor fills in a small template for each op.

use std::ops::Range;

use cranelift_entity::{EntitySet, SecondaryMap};
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::names::Names;
use super::stencil::{Field, Word, fields, fill};
use crate::ir::exits::{Exit, Reentry};
use crate::ir::numbering::Numbering;
use crate::ir::primitives::Fails;
use crate::ir::primitives::events::{Event, Parameter};
use crate::ir::visit::OpVisitor;
use crate::ir::*;
use crate::render::templates::{GAP, render, render_around};
use crate::render::text::comment;
use crate::source::Span;

/// What `frame_size` in `runtime/core/function.h` has beyond the frame's words.
const SPARE_WORDS: u32 = 3;
/// Roughly.
const BYTES_IN_A_BLOCK: usize = 160;

pub struct BodyEmitter<'a, 'b> {
    names: &'a mut Names<'b>,
    body: &'a Body,
    numbering: Numbering,
    /// The text of the ops so far, and the block that the current one falls into.
    code: String,
    next: Option<BlockId>,
    jumped_to: EntitySet<BlockId>,
    read: EntitySet<Reg>,
    /// The room that the argument array needs, if anything uses it.
    argv: Option<usize>,
    is_fast: bool,
    /// The line of the source that `--line-directives` gives to the next op.
    line: u32,
}

/// Where the C of a block is in `code`.
struct BlockText {
    label: Range<usize>,
    /// The start of each op, and the end of the last.
    bounds: Vec<usize>,
}

impl<'a, 'b> BodyEmitter<'a, 'b> {
    pub fn new(names: &'a mut Names<'b>, body: &'a Body) -> Self {
        let (jumped_to, read) = (EntitySet::new(), EntitySet::new());
        let numbering = Numbering::of(body);
        let line = names.function.first_line;
        BodyEmitter {
            is_fast: !std::ptr::eq(body, &names.function.body),
            names,
            body,
            line,
            numbering,
            code: String::with_capacity(body.order.len() * BYTES_IN_A_BLOCK),
            next: None,
            jumped_to,
            read,
            argv: None,
        }
    }

    pub fn emit(mut self) -> String {
        let (body, function) = (self.body, self.names.function);
        let template = if self.is_fast { "fast_body.c.j2" } else { "body.c.j2" };
        let resumes: Vec<Value> = body.resumes.iter().map(|&block| self.label(block).into()).collect();
        let blocks = self.emit_blocks();
        let mut code = String::with_capacity(self.code.len());
        for BlockText { label, bounds } in blocks {
            code.extend([&self.code[label], &self.code[bounds[0]..bounds[bounds.len() - 1]]]);
        }
        let assigned = || body.regs.keys().filter(|&reg| self.numbering.regs[reg] != 0);
        let first_home = function.locals.len() as u32 + function.spills.objects + function.spills.words;
        let values = context! {
            symbol => self.names.context.symbols[self.names.id].as_str(),
            is_seldom => function.fast.as_ref().is_some_and(|fast| !fast.has_handlers) && function.tracing.is_none(),
            runs_once => self.names.function.runs_once(),
            locals => Serde(self.names.locals.chunks(8).collect::<Vec<_>>()),
            regs => self.declarations(assigned()),
            unread => assigned().filter(|&reg| !self.read.contains(reg)).map(|reg| Value::from(self.reg(reg))).collect::<Vec<_>>(),
            argv => self.argv,
            suspends => function.kind.can_suspend(),
            parameters => if function.kind.can_suspend() { 0 } else { function.signature.count() },
            frame_words => first_home + function.home_words() + SPARE_WORDS,
            first_home => (function.home_words() > 0).then_some(first_home),
            saved_words => function.fast.as_ref().map(|fast| fast.saved_words.max(1)),
            is_lean => function.fast.as_ref().is_some_and(|fast| fast.is_lean),
            first_resume => FIRST_FAST_RESUME,
            resumes,
            code => GAP,
        };
        let Some(file) = self.names.context.directive_path.as_deref() else {
            return render_around(template, values, &[code]);
        };
        let text = render(template, values);
        // The ops have their directives. The rows around them belong to the function's first line.
        let directive = line_directive(function.first_line, Some(file));
        let (head, tail) = text.split_once(GAP).unwrap_or((&text, ""));
        [before_each_row(&directive, head), code, before_each_row(&directive, tail)].concat()
    }

    /// For each block as laid out: its label, if anything jumps to it, and the C of each op, the control op last.
    pub fn emit_each_op(mut self) -> Vec<(String, Vec<String>)> {
        let blocks = self.emit_blocks();
        let ops = |bounds: &[usize]| bounds.windows(2).map(|op| self.code[op[0]..op[1]].to_owned()).collect();
        blocks.into_iter().map(|block| (self.code[block.label].to_owned(), ops(&block.bounds))).collect()
    }

    fn emit_blocks(&mut self) -> Vec<BlockText> {
        let body = self.body;
        let mut blocks = Vec::with_capacity(body.order.len());
        // Exits and clean-ups belong to no statement, or a breakpoint on one could land there and never be reached.
        let mut first_lines = SecondaryMap::with_default(self.names.function.first_line);
        for (index, &id) in body.order.iter().enumerate() {
            self.line = first_lines[id];
            self.next = body.order.get(index + 1).copied();
            let mut bounds = Vec::with_capacity(body.blocks[id].ops.len() + 2);
            bounds.push(self.code.len());
            for op in &body.blocks[id].ops {
                op.accept(self);
                bounds.push(self.code.len());
            }
            let raised = matches!(body.blocks[id].ops.last(), Some(Op::Call(call)) if call.primitive.fails == Fails::Always);
            if !raised {
                body.blocks[id].control.accept(self);
                bounds.push(self.code.len());
            }
            body.blocks[id].control.targets().for_each(|target| first_lines[target] = self.line);
            blocks.push(BlockText { label: 0..0, bounds });
        }
        self.line = self.names.function.first_line;
        for (&id, block) in body.order.iter().zip(&mut blocks) {
            if self.jumped_to.contains(id) {
                let (label, start) = (self.label(id), self.code.len());
                self.op("ops/label.c.j2", &fields![label]);
                block.label = start..self.code.len();
            }
        }
        blocks
    }

    /// Rows of registers of one C type.
    fn declarations(&self, regs: impl Iterator<Item = Reg>) -> Vec<Value> {
        let kind = |reg: Reg| match self.body.regs[reg] {
            Type::Object | Type::Nullable => "object",
            Type::Flag => "flag",
            Type::Int => "int",
            Type::UInt => "uint",
            Type::Float => "float",
            Type::Word => "word",
            Type::Pointer => "pointer",
            Type::Text => "text",
        };
        let mut regs: Vec<Reg> = regs.collect();
        regs.sort_by_cached_key(|&reg| (kind(reg), self.numbering.regs[reg]));
        let rows = regs.chunk_by(|&a, &b| kind(a) == kind(b)).flat_map(|group| group.chunks(16));
        let names = |row: &[Reg]| row.iter().map(|&reg| Value::from(self.reg(reg))).collect::<Vec<_>>();
        rows.map(|row| Value::from(vec![Value::from(kind(row[0])), Value::from(names(row))])).collect()
    }

    fn op(&mut self, template: &'static str, fields: &[(&'static str, Field)]) {
        let start = self.code.len();
        fill(template, fields, &mut self.code);
        if self.names.context.directive_path.is_some() {
            let text = self.code.split_off(start);
            self.code += &before_each_row(&line_directive(self.line, None), &text);
        }
    }

    fn label(&mut self, block: BlockId) -> Word {
        self.jumped_to.insert(block);
        Word::Label(self.numbering.labels[block])
    }

    fn mark(&self, span: Span) -> Option<Word> {
        self.names.context.lines[self.names.id].mark(span).map(Word::Number)
    }

    fn reg(&self, reg: Reg) -> Word {
        Word::Reg(self.numbering.regs[reg])
    }

    fn operand(&mut self, operand: Operand) -> Word {
        match operand {
            Operand::Reg(reg) => {
                self.read.insert(reg);
                self.reg(reg)
            }
            _ => Word::Text(self.names.operand(operand)),
        }
    }

    fn operands(&mut self, operands: &[Operand]) -> Vec<Word> {
        operands.iter().map(|&operand| self.operand(operand)).collect()
    }

    fn call(&mut self, call: &Call, absent: Option<BlockId>) {
        let primitive = call.primitive;
        let (fixed, rest) = call.args.split_at(primitive.parameters.len());
        let mut args = self.operands(fixed);
        if primitive.variadic || primitive.has_outputs {
            self.argv = self.argv.max(Some(rest.len().max(call.outputs.len())));
            args.push(Word::Fixed("argv"));
        }
        args.extend(primitive.variadic.then(|| Word::Number(rest.len())));
        args.extend(primitive.may_take.then(|| Word::Number(call.taken as usize)));
        if let Some(dest) = call.dest.filter(|_| primitive.fails != Fails::Never) {
            self.read.insert(dest);
        }
        let rest = self.operands(rest);
        let outputs: Vec<Word> = call.outputs.iter().map(|&reg| self.reg(reg)).collect();
        let fields = fields![
            name => Word::Fixed(primitive.name),
            frame => primitive.takes_frame,
            is_fast => self.is_fast,
            args => &args,
            rest => &rest,
            dest => call.dest.map(|reg| self.reg(reg)),
            outputs => &outputs,
            on_error => call.on_error.map(|block| self.label(block)),
            mark => self.mark(call.span),
            absent => absent.map(|block| self.label(block)),
            fails => match primitive.fails {
                Fails::Never => "never",
                Fails::Null => "null",
                Fails::Negative => "negative",
                Fails::False => "false",
                Fails::Always => "always",
            },
        ];
        self.op("ops/call.c.j2", &fields);
    }

    fn event(&mut self, event: &Event, call: &Call) {
        let table = &self.names.context.lines[self.names.id];
        let argument = |(parameter, &arg): (&Parameter, &Operand)| match (parameter, arg) {
            (Parameter::Line | Parameter::Destination, Operand::Int(0)) => Operand::Symbol("OPH_NO_LINE"),
            (Parameter::Line | Parameter::Destination, Operand::Int(line)) => {
                Operand::Int(table.index(line as u32) as i64)
            }
            _ => arg,
        };
        let args: Vec<Operand> = event.parameters.iter().zip(&call.args).map(argument).collect();
        let args = self.operands(&args);
        let fields = fields![
            name => call.primitive.name,
            args => &args,
            on_error => call.on_error.map(|block| self.label(block)),
        ];
        self.op("ops/event.c.j2", &fields);
    }

    fn move_through_frame(&mut self, template: &'static str, reg: Reg, index: u32) {
        let function = self.names.function;
        let is_object = self.body.regs[reg].is_object();
        let place =
            function.locals.len() as u32 + index + if is_object { 0 } else { function.spills.objects };
        let reg = self.operand(reg.into());
        self.op(template, &fields![is_object, place => Word::Number(place as usize), reg]);
    }
}

fn line_directive(line: u32, file: Option<&str>) -> String {
    let (line, file) = (Word::Number(line as usize), file.map(|file| Word::Text(file.into())));
    let mut directive = String::new();
    fill("ops/line_directive.c.j2", &fields![line, file], &mut directive);
    directive
}

fn before_each_row(directive: &str, text: &str) -> String {
    text.split_inclusive('\n').flat_map(|row| [directive, row]).collect()
}

impl OpVisitor for BodyEmitter<'_, '_> {
    type Output = ();

    fn visit_statement(&mut self, line: u32) {
        self.line = line;
        let text = Word::Text(comment(self.names.context.source.line_text(line)).into());
        self.op("ops/statement.c.j2", &fields![text]);
        if self.names.context.directive_path.is_some() {
            self.op("ops/stop.c.j2", &[]);
        }
    }

    fn visit_set_line(&mut self, line: u32) {
        self.line = line;
        let index = Word::Number(self.names.context.lines[self.names.id].index(line));
        self.op("ops/set_line.c.j2", &fields![index]);
    }

    fn visit_assign(&mut self, dest: Reg, value: Operand) {
        let fields = fields![dest => self.reg(dest), value => self.operand(value)];
        self.op("ops/assign.c.j2", &fields);
    }

    fn visit_copy(&mut self, dest: Reg, value: Operand) {
        self.visit_assign(dest, value);
    }

    fn visit_store_local(&mut self, local: LocalId, value: Operand, empty: bool) {
        let fields = fields![slot => self.operand(Operand::Slot(local)), value => self.operand(value), empty];
        self.op("ops/store_local.c.j2", &fields);
    }

    fn visit_check_local(&mut self, local: LocalId, span: Span, on_error: Option<BlockId>) {
        let slot = self.operand(Operand::Slot(local));
        let fields =
            fields![slot, mark => self.mark(span), on_error => on_error.map(|block| self.label(block))];
        self.op("ops/check_local.c.j2", &fields);
    }

    fn visit_call(&mut self, call: &Call) {
        match Event::of(call.primitive) {
            Some(event) => self.event(event, call),
            None => self.call(call, None),
        }
    }

    fn visit_arithmetic(&mut self, dest: Reg, operator: &'static str, left: Operand, right: Operand) {
        let fields = fields![dest => self.reg(dest), operator, left => self.operand(left), right => self.operand(right)];
        self.op("ops/arithmetic.c.j2", &fields);
    }

    fn visit_inc_ref(&mut self, value: Operand, nullable: bool) {
        let fields = fields![value => self.operand(value), nullable, is_fast => self.is_fast];
        self.op("ops/inc_ref.c.j2", &fields);
    }

    fn visit_dec_ref(&mut self, value: Operand, nullable: bool) {
        let fields = fields![value => self.operand(value), nullable, is_fast => self.is_fast];
        self.op("ops/dec_ref.c.j2", &fields);
    }

    fn visit_keep_alive(&mut self, _reg: Reg) {
        unreachable!("counting references removes these");
    }

    fn visit_spill(&mut self, index: u32, value: Reg) {
        self.move_through_frame("ops/spill.c.j2", value, index);
    }

    fn visit_restore(&mut self, dest: Reg, index: u32) {
        self.move_through_frame("ops/restore.c.j2", dest, index);
    }

    fn visit_reenter(&mut self, _reentry: &Reentry) {
        unreachable!("packing replaces these");
    }

    fn visit_exit(&mut self, _exit: &Exit) {
        unreachable!("packing replaces these");
    }

    fn visit_goto(&mut self, target: BlockId) {
        if self.next != Some(target) {
            let fields = fields![target => self.label(target)];
            self.op("ops/goto.c.j2", &fields);
        }
    }

    fn visit_branch(&mut self, flag: Operand, then: BlockId, orelse: BlockId) {
        let negated = self.next == Some(then);
        let (target, otherwise) = if negated { (orelse, then) } else { (then, orelse) };
        let fields = fields![negated, flag => self.operand(flag), target => self.label(target)];
        self.op("ops/branch.c.j2", &fields);
        self.visit_goto(otherwise);
    }

    fn visit_switch(&mut self, selector: Operand, targets: &[BlockId]) {
        let targets: Vec<Word> = targets.iter().map(|&block| self.label(block)).collect();
        let fields = fields![selector => self.operand(selector), targets => &targets];
        self.op("ops/switch.c.j2", &fields);
    }

    fn visit_probe(&mut self, call: &Call, present: BlockId, absent: BlockId) {
        self.call(call, Some(absent));
        self.visit_goto(present);
    }

    fn visit_return(&mut self, value: Operand) {
        let fields = fields![value => self.operand(value), is_word => self.is_fast && self.names.function.kind.can_suspend()];
        self.op("ops/return.c.j2", &fields);
    }

    fn visit_yield(&mut self, _suspension: &Yield) {
        unreachable!("spilling replaces yields");
    }

    fn visit_suspend(&mut self, kind: YieldKind, value: Operand, point: u32) {
        let state = match kind {
            YieldKind::Value => "YIELDED",
            YieldKind::Delegate => "DELEGATED",
            YieldKind::Loop => "LOOPING",
        };
        let fields = fields![state, value => self.operand(value), point => Word::Number(point as usize), is_word => self.is_fast];
        self.op("ops/suspend.c.j2", &fields);
    }

    fn visit_fail(&mut self) {
        unreachable!("error edges replace these");
    }

    fn visit_unwind(&mut self) {
        self.op("ops/unwind.c.j2", &[]);
    }

    fn visit_unreachable(&mut self) {
        self.op("ops/unreachable.c.j2", &[]);
    }
}
