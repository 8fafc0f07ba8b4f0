//! How big and how deep a module may be. `docs/limits.md` compares these with CPython's.

use crate::diagnostic::Diagnostic;
use crate::source::Span;

pub const FILE_BYTES: usize = 32 << 20;
pub const BRACKETS: usize = 200;
pub const INDENTS: usize = 99;
/// Loops, `try` blocks and `with` items around one statement.
pub const BLOCKS: usize = 21;
pub const TARGETS_BEFORE_STAR: usize = 255;
pub const FOR_CLAUSES: usize = 3000;
pub const DECIMAL_DIGITS: usize = 4300;
/// Fields within the format of a field: `f"{a:{b:{c}}}"`.
pub const FORMAT_DEPTH: usize = 3;
/// Operands that nest to the right without brackets, as in `- - x`, `a ** b ** c` or lambdas.
pub const OPERAND_DEPTH: usize = 6000;
/// The height of an expression's tree, which each link of `a + b + c` or `a.b.c` adds to.
pub const EXPRESSION_HEIGHT: usize = 30_000;

pub fn exceeded(span: Span, what: &str, limit: usize) -> Diagnostic {
    Diagnostic::error(span, format!("too many {what}")).label(format!("the limit is {limit}"))
}
