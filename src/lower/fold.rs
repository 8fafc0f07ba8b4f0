//! Constant folding. It leaves alone whatever would raise, be large, give a NaN, or differ between versions.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use super::*;
use crate::syntax::tree::{BinaryOp, Literal, Text, UnaryOp};

const MAX_BITS: u64 = 128;
const MAX_LENGTH: usize = 4096;

impl Lowerer<'_> {
    pub(super) fn fold(&mut self, id: ExprId) -> Option<Constant> {
        let kind = self.kind(id);
        match kind {
            ExprKind::Literal(value) => return Some(literal(value)),
            ExprKind::Unary { .. } | ExprKind::Binary { .. } | ExprKind::Tuple(_) => {}
            _ => return None,
        }
        // Each level of a long chain asks about the one below, so the answers are kept.
        if let Some(known) = self.output.folded.get(&id) {
            return known.clone();
        }
        let folded = match *kind {
            ExprKind::Unary { op, operand } => self.fold(operand).and_then(|operand| unary(op, operand)),
            ExprKind::Binary { left, op, right } => {
                self.fold(left).and_then(|left| binary(left, op, self.fold(right)?))
            }
            ExprKind::Tuple(ref items) => self.fold_all(items).map(Constant::Tuple),
            _ => None,
        };
        self.output.folded.insert(id, folded.clone());
        folded
    }

    pub(super) fn fold_all(&mut self, ids: &[ExprId]) -> Option<Vec<Constant>> {
        ids.iter().map(|&id| self.fold(id)).collect()
    }
}

pub fn truth(constant: &Constant) -> bool {
    match constant {
        Constant::None => false,
        Constant::Ellipsis => true,
        Constant::Bool(value) => *value,
        Constant::Int(value) => !value.is_zero(),
        Constant::Float(bits) => f64::from_bits(*bits) != 0.0,
        Constant::Complex(real, imaginary) => {
            f64::from_bits(*real) != 0.0 || f64::from_bits(*imaginary) != 0.0
        }
        Constant::Str(Text(bytes)) | Constant::Bytes(bytes) => !bytes.is_empty(),
        Constant::Tuple(items) | Constant::FrozenSet(items) => !items.is_empty(),
    }
}

fn literal(literal: &Literal) -> Constant {
    match literal {
        Literal::None => Constant::None,
        Literal::Ellipsis => Constant::Ellipsis,
        Literal::Bool(value) => Constant::Bool(*value),
        Literal::Int(value) => Constant::Int(value.clone()),
        Literal::Float(value) => Constant::float(*value),
        Literal::Imaginary(value) => Constant::Complex(0, value.to_bits()),
        Literal::Str(text) => Constant::Str(text.clone()),
        Literal::Bytes(bytes) => Constant::Bytes(bytes.clone()),
    }
}

fn unary(op: UnaryOp, operand: Constant) -> Option<Constant> {
    let negate = |bits: u64| (-f64::from_bits(bits)).to_bits();
    Some(match (op, operand) {
        (UnaryOp::Not, operand) => Constant::Bool(!truth(&operand)),
        (UnaryOp::Plus, number @ (Constant::Int(_) | Constant::Float(_) | Constant::Complex(..))) => number,
        (UnaryOp::Minus, Constant::Int(value)) => Constant::Int(-value),
        (UnaryOp::Minus, Constant::Float(bits)) => Constant::Float(negate(bits)),
        (UnaryOp::Minus, Constant::Complex(real, imaginary)) => {
            Constant::Complex(negate(real), negate(imaginary))
        }
        (UnaryOp::Invert, Constant::Int(value)) => Constant::Int(!value),
        _ => return None,
    })
}

fn binary(left: Constant, op: BinaryOp, right: Constant) -> Option<Constant> {
    match (left, op, right) {
        (Constant::Int(left), _, Constant::Int(right)) if op != BinaryOp::Div => {
            integers(left, op, right).map(Constant::Int)
        }
        (Constant::Str(Text(left)), BinaryOp::Add, Constant::Str(Text(right))) => {
            (left.len() + right.len() <= MAX_LENGTH).then(|| Constant::Str(Text([left, right].concat())))
        }
        (real, BinaryOp::Add | BinaryOp::Sub, Constant::Complex(0, imaginary)) => {
            let (real, imaginary) = (exact_float(&real)?, f64::from_bits(imaginary));
            let imaginary = if op == BinaryOp::Add { imaginary } else { -imaginary };
            // The sign of a zero in mixed arithmetic changed in 3.14.
            (real != 0.0 && imaginary != 0.0)
                .then_some(Constant::Complex(real.to_bits(), imaginary.to_bits()))
        }
        (left, _, right) => floats(exact_float(&left)?, op, exact_float(&right)?).map(Constant::float),
    }
}

fn exact_float(constant: &Constant) -> Option<f64> {
    match constant {
        Constant::Float(bits) => Some(f64::from_bits(*bits)),
        Constant::Int(value) if value.bits() <= f64::MANTISSA_DIGITS.into() => value.to_f64(),
        _ => None,
    }
}

fn floats(left: f64, op: BinaryOp, right: f64) -> Option<f64> {
    let result = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left * right,
        BinaryOp::Div if right != 0.0 => left / right,
        _ => return None,
    };
    (!result.is_nan()).then_some(result)
}

fn integers(left: BigInt, op: BinaryOp, right: BigInt) -> Option<BigInt> {
    // With these signs, Rust's truncation is Python's flooring.
    let divides_plainly = !left.is_negative() && right.is_positive();
    let small = right.to_u32().filter(|&small| u64::from(small) <= MAX_BITS);
    Some(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul if left.bits() + right.bits() <= MAX_BITS => left * right,
        BinaryOp::FloorDiv if divides_plainly => left / right,
        BinaryOp::Mod if divides_plainly => left % right,
        BinaryOp::Pow if left.bits() * u64::from(small?) <= MAX_BITS => left.pow(small?),
        BinaryOp::LShift if left.bits() + u64::from(small?) <= MAX_BITS => left << small?,
        BinaryOp::RShift => left >> small?,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        _ => return None,
    })
}
