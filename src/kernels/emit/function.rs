//! One instance as a C function, preceded by a function for each loop that threads share.

use cranelift_entity::PrimaryMap;
use indexmap::IndexSet;
use minijinja::{Value, context};
use rustc_hash::FxHashMap;

use super::{Module, operands, part};
use crate::emit::templates::render;
use crate::emit::text::{Identifiers, comment, string_literal};
use crate::kernels::ir::*;
use crate::kernels::types::{Kind, Scalar, Type};

/// The most statements in a loop that the C compiler is asked to unroll.
const MAX_UNROLLED: usize = 24;

pub struct Writer<'a> {
    module: &'a Module<'a>,
    id: InstanceId,
    vars: &'a PrimaryMap<Var, Variable>,
    identifiers: Identifiers,
    names: FxHashMap<Var, String>,
    /// The functions of shared loops.
    outlined: Vec<String>,
}

pub fn emit_instance(module: &Module, id: InstanceId) -> String {
    let instance = &module.program.instances[id];
    let mut writer = Writer::new(module, id, &instance.vars);
    let (mut body, parameters) = (instance.body.clone(), instance.parameters.concat());
    prune(&mut body, &instance.vars, &[]);
    let results = parts(&instance.result).into_iter().map(|it| type_name(it.slot()));
    let values = context! {
        name => module.names[id].as_str(),
        results => results.collect::<Vec<_>>(),
        is_recursive => instance.is_recursive,
        is_leaf => is_plain_leaf(instance),
        body => writer.body(&body, &parameters),
    };
    writer.outlined.concat() + &render("kernels/function.c.j2", values)
}

/// Whether it calls nothing whose results depend on the exact order of its own arithmetic.
pub fn is_plain_leaf(instance: &Instance) -> bool {
    let mut is_delicate = |it: &Expr| matches!(it, Expr::Op("sin" | "cos", ..));
    flatten(&instance.body).into_iter().all(|statement| {
        !matches!(statement, Stmt::Call { .. } | Stmt::For { sharing: Some(_), .. })
            && !statement.reads().into_iter().any(|value| value.any(&mut is_delicate))
    })
}

/// Drops assignments that nothing reads, and returns the variables that are read.
pub fn prune(body: &mut Vec<Stmt>, vars: &PrimaryMap<Var, Variable>, kept: &[Var]) -> IndexSet<Var> {
    fn sweep(block: &mut Vec<Stmt>, is_live: &dyn Fn(Var) -> bool) {
        block.retain(|statement| !matches!(statement, Stmt::Assign(var, _) if !is_live(*var)));
        block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| sweep(inner, is_live));
    }
    loop {
        let (mut read, length) = (reads(body), flatten(body).len());
        read.extend(kept);
        sweep(body, &|var| read.contains(&var) || vars[var].slot == Slot::Owner);
        if flatten(body).len() == length {
            return read;
        }
    }
}

fn reads(body: &[Stmt]) -> IndexSet<Var> {
    flatten(body).into_iter().flat_map(Stmt::reads).flat_map(Expr::vars).collect()
}

fn writes(body: &[Stmt]) -> IndexSet<Var> {
    flatten(body).into_iter().flat_map(Stmt::writes).collect()
}

/// The variables of a body, but for the counters that its loops declare.
fn mentioned(body: &[Stmt]) -> Vec<Var> {
    let loops = flatten(body).into_iter().filter(|each| matches!(each, Stmt::For { .. }));
    let counters: IndexSet<_> = loops.flat_map(Stmt::writes).collect();
    (&writes(body) | &reads(body)).difference(&counters).copied().collect()
}

fn type_name(slot: Slot) -> &'static str {
    match slot {
        Slot::Number(of) => of.code(),
        Slot::Address => "address",
        Slot::Owner => "owner",
    }
}

impl<'a> Writer<'a> {
    pub fn new(module: &'a Module<'a>, id: InstanceId, vars: &'a PrimaryMap<Var, Variable>) -> Self {
        Writer {
            module,
            id,
            vars,
            identifiers: Identifiers::default(),
            names: FxHashMap::default(),
            outlined: vec![],
        }
    }

    pub fn name(&mut self, var: Var) -> String {
        let (count, name) = (self.names.len(), &self.vars[var].name);
        let fresh =
            || if name.is_empty() { format!("t{count}") } else { self.identifiers.fresh("v_", name, 40) };
        self.names.entry(var).or_insert_with(fresh).clone()
    }

    pub fn declarations(&mut self, vars: &[Var]) -> Vec<Value> {
        vars.iter()
            .map(|&var| context! { name => self.name(var), of => type_name(self.vars[var].slot) })
            .collect()
    }

    /// What `body.c.j2` needs.
    fn body(&mut self, body: &[Stmt], parameters: &[Var]) -> Value {
        let program = self.module.program;
        let def = &program.finder.defs[program.instances[self.id].def];
        let (read, written, mut locals) = (reads(body), writes(body), mentioned(body));
        locals.retain(|var| !parameters.contains(var));
        let held: Vec<_> =
            written.iter().copied().filter(|&var| self.vars[var].slot == Slot::Owner).collect();
        let retained: Vec<_> = held.iter().copied().filter(|var| parameters.contains(var)).collect();
        let unread: Vec<_> =
            parameters.iter().chain(&locals).copied().filter(|var| !read.contains(var)).collect();
        context! {
            parameters => self.declarations(parameters),
            locals => self.declarations(&locals),
            unread => self.declarations(&unread),
            retained => self.declarations(&retained),
            held => self.declarations(&held),
            code => self.block(body),
            is_elementwise => program.instances[self.id].mode.is_elementwise,
            is_traced => self.module.is_traced,
            spec => (self.module.symbol)(def.span),
            title => string_literal(def.node.name.text.as_bytes()),
        }
    }

    /// The statements, indented by one level.
    pub fn block(&mut self, block: &[Stmt]) -> String {
        let text: String =
            block.iter().map(|each| render("kernels/statement.c.j2", self.statement(each))).collect();
        text.lines().map(|line| format!("    {line}\n")).collect()
    }

    fn statement(&mut self, statement: &Stmt) -> Value {
        let instance = &self.module.program.instances[self.id];
        let (source, is_traced) = (self.module.program.source, self.module.is_traced);
        let first_line = source.line(self.module.program.finder.defs[instance.def].first_line_at);
        let args: Vec<_> = statement.reads().into_iter().map(|value| self.expression(value)).collect();
        let dests: Vec<_> = statement.writes().into_iter().map(|var| self.name(var)).collect();
        let (kind, details) = match statement {
            Stmt::Line(line) => (
                "line",
                context! { text => comment(source.line_text(*line)), line => line - first_line, is_traced },
            ),
            Stmt::Assign(var, _) if self.vars[*var].slot == Slot::Owner => ("hold", Value::from(())),
            Stmt::Assign(..) => ("assign", Value::from(())),
            Stmt::Store { element, .. } => ("store", Value::from(element.code())),
            Stmt::Index { line, .. } => {
                ("index", context! { line => line - first_line, is_checked => instance.mode.is_checked })
            }
            Stmt::Allocate { zeroed, line, .. } => {
                ("allocate", context! { line => line - first_line, zeroed => *zeroed })
            }
            Stmt::If { then, otherwise, .. } => {
                ("if", context! { then => self.block(then), otherwise => self.block(otherwise) })
            }
            Stmt::For { counter, body, sharing: Some(sharing), .. } => {
                ("share", self.outline(*counter, body, sharing))
            }
            Stmt::For { body, .. } => {
                let is_straight =
                    body.iter().all(|it| matches!(it, Stmt::Line(_) | Stmt::Assign(..) | Stmt::Store { .. }));
                let unrolls =
                    is_straight && body.len() <= MAX_UNROLLED && self.module.tuned.contains(&self.id);
                ("for", context! { unrolls, body => self.block(body) })
            }
            Stmt::Loop(body) => ("loop", Value::from(self.block(body))),
            Stmt::Break => ("break", Value::from(())),
            Stmt::Continue => ("continue", Value::from(())),
            Stmt::Return(_) => {
                ("return", parts(&instance.result).iter().map(|it| type_name(it.slot())).collect())
            }
            Stmt::Fail { text, values, line } => {
                let types: Vec<_> = values.iter().map(|(of, _)| of.code()).collect();
                (
                    "fail",
                    context! { line => line - first_line, text => string_literal(text.as_bytes()), types },
                )
            }
            Stmt::Call { callee: Callee::Instance(id), line, .. } => {
                ("call", context! { line => line - first_line, callee => self.module.names[*id].as_str() })
            }
            Stmt::Call { callee: Callee::Linked { capture, parameters, .. }, results, line, .. } => {
                let (operands, result) =
                    (operands(&Type::Tuple(parameters.clone())), self.declarations(results).pop());
                ("linked", context! { line => line - first_line, capture => *capture, operands, result })
            }
        };
        context! { kind, it => details, args, dests }
    }

    /// Writes the function that runs a stretch of a shared loop, and returns what its caller needs.
    fn outline(&mut self, counter: Var, body: &[Stmt], sharing: &Sharing) -> Value {
        let name = format!("{}_loop{}", self.module.names[self.id], self.outlined.len());
        let (start, stop, mut body) = (Expr::Bound(0), Expr::Bound(1), body.to_vec());
        serialise(&mut body);
        let whole = [Stmt::For { counter, start, stop, body, sharing: None }];
        // Owners stay behind: the arrays that come in outlive the loop, and their counts are not atomic.
        let mut fields = mentioned(&whole);
        fields.retain(|&var| self.vars[var].slot != Slot::Owner);
        let written = writes(&whole);
        let describe = |&var: &Var| {
            let combine = sharing.reductions.iter().find(|it| it.0 == var).map(|it| it.1);
            let is_result = written.contains(&var) && self.vars[var].slot != Slot::Address;
            context! { name => self.name(var), of => type_name(self.vars[var].slot), combine, is_result }
        };
        let described: Vec<_> = fields.iter().map(describe).collect();
        let body = self.body(&whole, &fields);
        let values = context! { name, fields => described, body };
        self.outlined.push(render("kernels/shared.c.j2", values.clone()));
        values
    }

    fn expression(&mut self, value: &Expr) -> String {
        let args: Vec<_> = value.children().iter().map(|child| self.expression(child)).collect();
        let mode = self.module.program.instances[self.id].mode;
        let (kind, details) = match *value {
            Expr::Var(var) => return self.name(var),
            Expr::Int(value) if i32::try_from(value).is_ok_and(|it| it > i32::MIN) => {
                return value.to_string();
            }
            Expr::Float(value) if value.is_finite() => return format!("{value:?}"),
            Expr::Int(value) => ("bits", Value::from(format!("{value:#x}"))),
            Expr::Float(value) => ("special", Value::from(format!("{:#x}", value.to_bits()))),
            Expr::Bound(which) => ("bound", Value::from(which)),
            Expr::Captured(index, which) => ("captured", context! { index, part => part(which) }),
            Expr::Cast(_, Scalar::B1, _) => ("truth", Value::from(())),
            Expr::Cast(from, to, _) if to.is_integer() && !from.is_integer() => {
                ("truncate", Value::from(to.code()))
            }
            Expr::Cast(from, to, _) => ("cast", context! { from => from.code(), to => to.code() }),
            Expr::Op(name @ ("at" | "load"), of, _) => (name, Value::from(of.code())),
            Expr::Op(name @ ("add" | "sub" | "mul" | "div" | "eq" | "ne"), of, _)
                if of.kind() == Kind::Float =>
            {
                ("infix", Value::from(name))
            }
            // One at a time, the C library's tables are quicker than a long series.
            Expr::Op(name @ ("exp" | "log"), of, _) if of.kind() == Kind::Float && !mode.is_elementwise => {
                ("call", context! { name => format!("libm_{name}"), of => of.code() })
            }
            Expr::Op(name, of, _) => ("call", context! { name, of => of.code() }),
        };
        render("kernels/expression.c.j2", context! { kind, it => details, args }).trim_end().to_owned()
    }
}

/// Only the outermost `prange` is shared.
fn serialise(block: &mut [Stmt]) {
    for statement in block {
        if let Stmt::For { sharing, .. } = statement {
            *sharing = None;
        }
        statement.blocks_mut().into_iter().for_each(|inner| serialise(inner));
    }
}
