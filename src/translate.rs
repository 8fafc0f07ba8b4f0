//! The pipeline: a pure function from a module's bytes and the options to C and diagnostics.
//! Its stages recurse over expressions, so it needs a thread with a large stack.

use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::verify::{Stage, verify};
use crate::primitives::Level;
use crate::source::Source;
use crate::specialize::notes::Reports;
use crate::syntax::tree;
use crate::{emit, explain, ir, kernels, lower, passes, specialize, syntax};

pub use crate::emit::runtime_files;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Trace {
    #[default]
    Off,
    Calls,
    Lines,
}

impl Trace {
    pub(crate) fn level(self) -> Option<Level> {
        match self {
            Trace::Off => None,
            Trace::Calls => Some(Level::Calls),
            Trace::Lines => Some(Level::Lines),
        }
    }
}

#[derive(Debug, Clone, Default, Hash)]
pub struct Options {
    pub specialize: bool,
    pub kernels: bool,
    pub kernel_decorators: Vec<String>,
    pub trace: Trace,
    pub line_directives: bool,
}

pub struct Unit<'a> {
    /// Dotted; a package's `__init__.py` has the package's name.
    pub name: &'a str,
    /// Without folders.
    pub file_name: &'a str,
    pub bytes: &'a [u8],
}

pub struct Outcome {
    pub source: Source,
    pub diagnostics: Vec<Diagnostic>,
    /// `None` after an error.
    pub text: Option<String>,
}

impl Outcome {
    fn with_remarks(mut self, remarks: Vec<Diagnostic>) -> Self {
        self.text.take_if(|_| remarks.iter().any(|remark| remark.severity == Severity::Error));
        self.diagnostics.extend(remarks);
        self
    }
}

/// The stages that produce IR, in order.
pub const PASSES: &[&str] =
    &["lower", "trace", "error-edges", "unbound-locals", "specialize", "refcount", "lines", "spill"];

pub fn translate(unit: &Unit, options: &Options) -> Outcome {
    let mut remarks = Vec::new();
    let outcome = compile(unit, options, None, |module, tree, source, _| {
        let kernels = kernels::compile(tree, module, source, options);
        remarks = kernels.diagnostics;
        emit::emit_module(module, source, unit, options, &tree.requirements, kernels.code)
    });
    outcome.with_remarks(remarks)
}

/// The functions of one of ophid's own Python modules, as C for the runtime of kernels.
pub fn embed(name: &str, text: &str) -> String {
    let (unit, options) = (Unit { name, file_name: name, bytes: text.as_bytes() }, Options::default());
    let outcome = compile(&unit, &options, None, |module, _, source, _| {
        emit::emit_functions(module, source, &unit, &options, &format!("ophid_{name}_")).join("\n")
    });
    outcome.text.expect("ophid's own modules are valid")
}

pub fn print_ir(unit: &Unit, options: &Options, after: Option<&str>) -> Outcome {
    compile(unit, options, after, |module, tree, source, _| {
        let verdicts = kernels::compile(tree, module, source, options).verdicts;
        ir::print::print_module(module, source) + &String::from_iter(verdicts.iter().map(ToString::to_string))
    })
}

/// What became of each line, as text or as an HTML page. `path` is what to call the file.
pub fn explain(unit: &Unit, options: &Options, path: &str, as_html: bool) -> Outcome {
    let mut remarks = Vec::new();
    let outcome = compile(unit, options, None, |module, tree, source, reports| {
        let kernels = kernels::compile(tree, module, source, options);
        remarks = kernels.diagnostics;
        let mut accounts = explain::accounts(module, reports, options);
        explain::add_kernels(&mut accounts, module, source, &kernels.verdicts);
        if as_html {
            explain::page(&accounts, &emit::excerpts::excerpts(module, source, unit), source, path)
        } else {
            explain::listing(&accounts, source, path)
        }
    });
    outcome.with_remarks(remarks)
}

fn compile(
    unit: &Unit,
    options: &Options,
    last_pass: Option<&str>,
    finish: impl FnOnce(&ir::Module, &tree::Module, &Source, &Reports) -> String,
) -> Outcome {
    let source = match syntax::decode(unit.bytes) {
        Ok(source) => source,
        Err((source, error)) => return Outcome { source, diagnostics: vec![error], text: None },
    };
    let result = syntax::parse(&source).and_then(|tree| {
        let mut module = lower::lower_module(&tree, &source, options.trace == Trace::Lines)?;
        let mut reports = Reports::new();
        for &pass in PASSES {
            if pass == "specialize" && options.specialize {
                reports = specialize::specialize_module(&mut module, &tree);
            }
            run_pass(pass, &mut module, options);
            if last_pass == Some(pass) {
                break;
            }
        }
        Ok(finish(&module, &tree, &source, &reports))
    });
    match result {
        Ok(text) => Outcome { source, diagnostics: Vec::new(), text: Some(text) },
        Err(error) => Outcome { source, diagnostics: vec![error], text: None },
    }
}

fn run_pass(pass: &str, module: &mut ir::Module, options: &Options) {
    for function in module.functions.values_mut() {
        let mut stage = Stage::Counted;
        match pass {
            "lower" => stage = Stage::Lowered,
            "trace" => {
                options
                    .trace
                    .level()
                    .into_iter()
                    .for_each(|level| passes::trace::place_events(function, level));
                stage = Stage::Lowered;
            }
            "error-edges" => {
                passes::error_edges::add_error_edges(&mut function.body);
                passes::simplify::simplify(&mut function.body);
                stage = Stage::ErrorEdges;
            }
            "unbound-locals" => {
                passes::unbound_locals::resolve_unbound_locals(function);
                passes::simplify::simplify(&mut function.body);
                stage = Stage::ErrorEdges;
            }
            "specialize" => stage = Stage::ErrorEdges,
            "refcount" => {
                passes::refcount::count_references(&mut function.body);
                passes::simplify::simplify(&mut function.body);
                passes::append_in_place::append_in_place(&mut function.body);
            }
            "lines" => {
                passes::lines::place_lines(&mut function.body);
                function.fast.iter_mut().for_each(|fast| passes::lines::place_lines(&mut fast.body));
            }
            "spill" => passes::spill::spill_across_yields(&mut function.body, &mut function.spills),
            _ => unreachable!("{pass} is not a pass"),
        }
        if cfg!(debug_assertions)
            && let Err(fault) = verify(&function.body, stage).and_then(|()| {
                function.fast.as_ref().map_or(Ok(()), |fast| verify(&fast.body, Stage::ErrorEdges))
            })
        {
            panic!("the IR of `{}` is broken after {pass}: {fault}", function.qualname);
        }
    }
}
