//! Native code for functions under `@vectorize`, `@guvectorize`, `@njit` and `@jit`.
//!
//! ```text
//! tree -> find (decorators) -> entries, guesses (signatures) -> lower (types, IR) -> loops, lanes -> emit
//! ```
//!
//! Kernels are lowered from the syntax tree and not from the generic ops, because everything that makes
//! them fast needs loops and branches in their written shape: hoisting checks, turning branches into
//! masks, sharing a loop among threads, and the C compiler's own vectoriser.
//!
//! The result is only an offer. Each function is also compiled like any other, and the decorators, which
//! are objects at run time (`python/ophid`), use its native entries where they fit.

mod effects;
mod emit;
mod entries;
mod evaluate;
mod find;
mod guesses;
mod ir;
mod known;
mod lanes;
mod loops;
mod lower;
mod runtime;
mod threads;
mod types;
mod usage;

use std::fmt;

use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::source::Source;
use crate::syntax::{self, tree};
use crate::translate::{Options, Trace};
use entries::{Chooser, Entry};
use find::Def;
use known::{Decoration, DefId, Form, core_ranks};
use lower::{Origin, Program};
pub use runtime::{HEADER_NAME, LIBRARY, header, is_included_by};

const PRELUDE: &str = include_str!("../../templates/kernels/prelude.py");

/// What became of one kernel.
pub struct Verdict {
    pub name: String,
    pub line: u32,
    /// The signatures that have native code.
    pub native: Vec<String>,
    /// Why it runs generic code for some or all of the signatures that it was meant to have.
    pub generic: Option<String>,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "\nkernel {} (line {})", self.name, self.line)?;
        self.native.iter().try_for_each(|signature| writeln!(f, "    native: {signature}"))?;
        self.generic.iter().try_for_each(|reason| writeln!(f, "    generic: {reason}"))
    }
}

#[derive(Default)]
pub struct Kernels {
    /// What the module's C gains; `None` if it has nothing to do with kernels.
    pub code: Option<Code>,
    pub verdicts: Vec<Verdict>,
    pub diagnostics: Vec<Diagnostic>,
}

pub struct Code {
    pub text: String,
    /// The symbols of the functions that have a table of entries.
    pub owners: Vec<String>,
}

struct Kernel {
    def: DefId,
    entries: Vec<Entry>,
}

pub fn compile(
    tree: &tree::Module,
    module: &crate::ir::Module,
    source: &Source,
    options: &Options,
) -> Kernels {
    let mut outcome = Kernels::default();
    let may_have_kernels = source.text.contains("numba") || source.text.contains("ophid");
    if !options.kernels || (!may_have_kernels && options.kernel_decorators.is_empty()) {
        return outcome;
    }
    let finder = find::find(tree, &options.kernel_decorators);
    let prelude = Source::new(PRELUDE.to_owned());
    let prelude_tree = syntax::parse(&prelude).expect("the prelude is valid");
    let prelude = Origin { finder: &find::find(&prelude_tree, &[]), source: &prelude };
    let (mut program, mut kernels) = (Program::new(Origin { finder: &finder, source }, prelude), Vec::new());
    for (id, def) in finder.defs.iter().filter(|(_, def)| !def.decorations.is_empty()) {
        let mut chooser = Chooser { program: &mut program, def: id, entries: Vec::new() };
        let (name, mut generic) = (&def.node.name, None);
        for how in &def.decorations {
            if let Err(error) = check_layout(def, how) {
                outcome.diagnostics.push(error);
            } else if how.wants_objects {
                generic = Some("it has `forceobj=True`".to_owned());
            } else if let (Err(refusal), None) = (chooser.choose(how), &generic) {
                let warning = Diagnostic::warning(
                    refusal.span,
                    format!("the kernel `{}` runs as generic code", name.text),
                );
                outcome.diagnostics.push(warning.label(&refusal.reason));
                generic = Some(format!("line {}: {}", source.line(refusal.span.start), refusal.reason));
            }
        }
        let entries = chooser.entries;
        let native =
            entries.iter().map(|entry| emit::title(&program.instances[entry.instance], entry)).collect();
        outcome.verdicts.push(Verdict {
            name: name.text.clone(),
            line: source.line(def.span.start),
            native,
            generic,
        });
        kernels.push(Kernel { def: id, entries });
    }
    if finder.imports_kernels || !kernels.is_empty() {
        let symbols = crate::emit::symbols(module, "");
        // What shares a function's span, such as the code of its annotations, has another name.
        let functions = module.functions.iter().filter(|(_, function)| function.name != "__annotate__");
        let by_span: FxHashMap<_, _> = functions.map(|(id, function)| (function.span, id)).collect();
        let symbol = |span| by_span.get(&span).map(|&id| symbols[id].clone());
        outcome.code = Some(emit::emit(&mut program, &kernels, &symbol, options.trace != Trace::Off));
    }
    outcome
}

/// Checks that a gufunc's layout agrees with its function and with each signature.
fn check_layout(def: &Def, how: &Decoration) -> Result<(), Diagnostic> {
    let (Form::Gufunc, Some(layout), None) = (how.form, &how.layout, &def.node.parameters.star) else {
        return Ok(());
    };
    let ((cores, inputs), name) = (core_ranks(layout), &def.node.name);
    let counts = how.signatures.iter().map(|signature| ("a signature", signature.parameters.len()));
    let mut counts = counts.chain([("the function", def.node.parameters.iter().count())]);
    if let Some((what, count)) = counts.find(|&(_, count)| count != cores.len()) {
        let message = format!("the layout `{layout}` has {} operands, but {what} has {count}", cores.len());
        return Err(Diagnostic::error(name.span, message).help("outputs are arguments too"));
    }
    for signature in &how.signatures {
        for (at, (parameter, of)) in def.node.parameters.iter().zip(&signature.parameters).enumerate() {
            let (rank, core, name) = (of.rank(), cores[at], &parameter.name);
            if rank == core.max(1) || (rank == core && at < inputs) {
                continue;
            }
            let error = Diagnostic::error(
                name.span,
                format!("the type of `{}` does not fit the layout `{layout}`", name.text),
            );
            return Err(match (rank, core) {
                (0, 0) => {
                    error.label("an output must be an array").help("give it a type such as `float64[:]`")
                }
                _ => error.label(format!("its rank is {rank} in a signature and {core} in the layout")),
            });
        }
    }
    Ok(())
}
