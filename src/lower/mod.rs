//! From the syntax tree to generic ops, which do exactly what the interpreter does.

use crate::diagnostic::Diagnostic;
use crate::ir::builder::Builder;
use crate::ir::{self, Constant, Control, FunctionKind};
use crate::source::{Source, Span};
use crate::syntax::tree;

pub fn lower_module(tree: &tree::Module, _source: &Source) -> Result<ir::Module, Diagnostic> {
    if let Some(statement) = tree.body.first() {
        return Err(Diagnostic::error(statement.span, "this statement cannot be compiled yet"));
    }
    let mut builder = Builder::new("<module>", "<module>", FunctionKind::Module, Span::default(), 1);
    let none = builder.constant(Constant::None);
    builder.end(Control::Return(none));
    let mut module = ir::Module::default();
    module.functions.push(builder.function);
    Ok(module)
}
