//! How operators are spelled, and how tightly they bind.

use super::tree::{BinaryOp, LogicalOp};

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Tuple,
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Unary,
    Power,
    Await,
    Atom,
}

impl Precedence {
    /// The precedence of a binary operator, and the loosest that its right operand may have.
    pub fn of_binary(op: BinaryOp) -> (Precedence, Precedence) {
        use Precedence::*;
        match op {
            BinaryOp::Or => (BitOr, BitXor),
            BinaryOp::Xor => (BitXor, BitAnd),
            BinaryOp::And => (BitAnd, Shift),
            BinaryOp::LShift | BinaryOp::RShift => (Shift, Sum),
            BinaryOp::Add | BinaryOp::Sub => (Sum, Product),
            BinaryOp::Mul | BinaryOp::MatMul | BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Mod => {
                (Product, Unary)
            }
            BinaryOp::Pow => (Power, Unary),
        }
    }

    /// The same for `and` and `or`.
    pub fn of_logical(op: LogicalOp) -> (Precedence, Precedence) {
        match op {
            LogicalOp::Or => (Precedence::Or, Precedence::And),
            LogicalOp::And => (Precedence::And, Precedence::Not),
        }
    }
}

pub const BINARY_OPERATORS: [(&str, BinaryOp); 13] = [
    ("+", BinaryOp::Add),
    ("-", BinaryOp::Sub),
    ("*", BinaryOp::Mul),
    ("@", BinaryOp::MatMul),
    ("/", BinaryOp::Div),
    ("//", BinaryOp::FloorDiv),
    ("%", BinaryOp::Mod),
    ("**", BinaryOp::Pow),
    ("<<", BinaryOp::LShift),
    (">>", BinaryOp::RShift),
    ("&", BinaryOp::And),
    ("|", BinaryOp::Or),
    ("^", BinaryOp::Xor),
];

pub fn binary_operator(symbol: &str) -> Option<BinaryOp> {
    BINARY_OPERATORS.iter().find(|(known, _)| *known == symbol).map(|&(_, op)| op)
}
