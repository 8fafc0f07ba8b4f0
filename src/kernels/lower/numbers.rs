//! Operators and functions on single numbers.

use super::*;
use crate::syntax::tree::{BinaryOp, CompareOp};

macro_rules! integer {
    () => {
        Kind::Bool | Kind::Unsigned | Kind::Signed
    };
}
macro_rules! real {
    () => {
        integer!() | Kind::Float
    };
}

/// Functions of floats that the runtime has under the same name, with their number of arguments.
#[rustfmt::skip]
const REAL_FUNCTIONS: &[(&str, usize)] = &[
    ("sqrt", 1), ("cbrt", 1), ("exp", 1), ("exp2", 1), ("expm1", 1), ("log", 1), ("log2", 1), ("log10", 1),
    ("log1p", 1), ("sin", 1), ("cos", 1), ("tan", 1), ("asin", 1), ("acos", 1), ("atan", 1), ("sinh", 1),
    ("cosh", 1), ("tanh", 1), ("asinh", 1), ("acosh", 1), ("atanh", 1), ("erf", 1), ("erfc", 1), ("gamma", 1),
    ("lgamma", 1), ("floor", 1), ("ceil", 1), ("trunc", 1), ("rint", 1), ("fabs", 1), ("degrees", 1),
    ("radians", 1), ("atan2", 2), ("hypot", 2), ("copysign", 2), ("fmod", 2), ("nextafter", 2), ("pow", 2),
    ("fmin", 2), ("fmax", 2), ("logaddexp", 2),
];

/// The functions that [`Lowerer::function_of_numbers`] knows besides those.
#[rustfmt::skip]
const OTHER_FUNCTIONS: &[&str] = &[
    "negative", "positive", "invert", "abs", "sign", "square", "real", "imag", "conjugate", "angle", "isnan",
    "isinf", "isfinite", "signbit", "minimum", "maximum", "clip", "where", "logical_and", "logical_or",
    "logical_xor", "logical_not",
];

pub fn function_named(name: &str) -> Option<&'static str> {
    REAL_FUNCTIONS.iter().map(|row| row.0).chain(OTHER_FUNCTIONS.iter().copied()).find(|&it| it == name)
}

pub fn number(of: Scalar, value: Expr) -> Number {
    Number { of, value }
}

impl Lowerer<'_, '_> {
    pub(super) fn cast(&mut self, from: Number, to: Scalar) -> Result<Expr> {
        let Number { of, value } = from;
        Ok(match (&value, of.kind(), to.kind()) {
            _ if of == to => value,
            (Expr::Int(value), _, Kind::Bool) => Expr::Int((*value != 0).into()),
            (Expr::Int(_), ..) if to == I8 || to == U8 => value,
            (Expr::Int(value), ..) if to == F8 && of != U8 => Expr::Float(*value as f64),
            // Converting it at run time would set a flag.
            (Expr::Float(value), _, Kind::Signed | Kind::Unsigned) if value.is_nan() => {
                self.cast(number(I8, Expr::Int(i64::MIN)), to)?
            }
            (_, Kind::Complex, Kind::Complex) => op("resize", of, [value]),
            (_, Kind::Complex, Kind::Bool) => op("truth", of, [value]),
            (_, Kind::Complex, _) => return self.refuse("a complex number cannot become a real one"),
            (_, _, Kind::Complex) => {
                op("make", to, [self.cast(number(of, value), to.real())?, Expr::Float(0.0)])
            }
            _ => Expr::Cast(of, to, Box::new(value)),
        })
    }

    /// Casts the arguments to one type, and applies an operation of the runtime to them.
    pub(super) fn apply(&mut self, name: &'static str, of: Scalar, args: &[Number]) -> Result<Expr> {
        let args = args.iter().map(|each| self.cast(each.clone(), of)).collect::<Result<Vec<_>>>()?;
        Ok(match <[Expr; 2]>::try_from(args) {
            Ok(pair) => op(name, of, pair),
            Err(args) => Expr::Op(name, of, args),
        })
    }

    pub(super) fn arithmetic(
        &mut self,
        operator: BinaryOp,
        left: Number,
        mut right: Number,
    ) -> Result<Number> {
        use BinaryOp::*;
        let wide = left.of.arithmetic(right.of);
        let (name, of) = match (operator, wide.kind()) {
            (Add, _) => ("add", wide),
            (Sub, _) => ("sub", wide),
            (Mul, _) => ("mul", wide),
            (Div, _) => ("div", wide.inexact()),
            (Pow, _) => return self.power(left, right),
            (FloorDiv, real!()) => ("floordiv", wide),
            // A divisor that varies is most often a length, around which an index wraps now and then.
            (Mod, Kind::Signed)
                if !matches!(right.value, Expr::Int(_)) && !self.request.mode.is_elementwise =>
            {
                ("mod_rarely", wide)
            }
            (Mod, real!()) => ("mod", wide),
            (LShift | RShift, integer!()) => {
                (if operator == LShift { "lshift" } else { "rshift" }, left.of.arithmetic(left.of))
            }
            (And | Or | Xor, integer!()) => {
                let name = if operator == And {
                    "and"
                } else if operator == Or {
                    "or"
                } else {
                    "xor"
                };
                (name, if (left.of, right.of) == (B1, B1) { B1 } else { wide })
            }
            _ => return self.refuse(format!("this operator does not take `{}`", wide.code())),
        };
        if self.is_strict && matches!(operator, Div | FloorDiv | Mod) {
            right.value = self.cast(right.clone(), of).map(|it| self.simple(of, it))?;
            right.of = of;
            if !matches!(right.value, Expr::Float(divisor) if divisor != 0.0) {
                let is_zero = logic("not", [self.cast(right.clone(), B1)?]);
                self.fail_if(is_zero, "ZeroDivisionError", "division by zero");
            }
        }
        Ok(number(of, self.apply(name, of, &[left, right])?))
    }

    fn power(&mut self, base: Number, exponent: Number) -> Result<Number> {
        let wide = base.of.arithmetic(exponent.of);
        let of = if exponent.of.is_integer() && !base.of.is_integer() { base.of } else { wide };
        let count = match exponent.value {
            Expr::Int(count @ 1..=64) => count,
            Expr::Float(2.0) => 2,
            _ if of.is_integer() || !exponent.of.is_integer() => {
                return Ok(number(of, self.apply("pow", of, &[base, exponent])?));
            }
            _ => return Ok(number(of, op("powi", of, [base.value, self.cast(exponent, I8)?]))),
        };
        let (mut square, mut product) = (self.cast(base, of)?, None);
        for bit in 0..=count.ilog2() {
            square = self.simple(of, if bit == 0 { square } else { op("mul", of, [square.clone(), square]) });
            if count >> bit & 1 == 1 {
                product =
                    Some(product.map_or(square.clone(), |so_far| op("mul", of, [so_far, square.clone()])));
            }
        }
        Ok(number(of, product.expect("the count has a bit set")))
    }

    pub(super) fn comparison(&mut self, operator: CompareOp, left: Number, right: Number) -> Result<Number> {
        let of = match (left.of.join(right.of), &left.value, &right.value) {
            (F8, Expr::Int(0..), _) | (F8, _, Expr::Int(0..))
                if left.of.is_integer() && right.of.is_integer() =>
            {
                U8
            }
            (joined, ..) if joined.is_integer() => joined.arithmetic(joined),
            (joined, ..) => joined,
        };
        let (name, args) = match operator {
            CompareOp::Eq => ("eq", [left, right]),
            CompareOp::Ne => ("ne", [left, right]),
            _ if of.kind() == Kind::Complex => return self.refuse("complex numbers have no order"),
            CompareOp::Lt => ("lt", [left, right]),
            CompareOp::Le => ("le", [left, right]),
            CompareOp::Gt => ("lt", [right, left]),
            _ => ("le", [right, left]),
        };
        Ok(number(B1, self.apply(name, of, &args)?))
    }

    /// `min` or `max` as Python has them, or `minimum` or `maximum`, which pass a NaN on.
    pub(super) fn extreme(&mut self, name: &'static str, left: Number, right: Number) -> Result<Number> {
        let of = left.of.join(right.of);
        let (name, wide) = match of.kind() {
            Kind::Complex => return self.refuse("complex numbers have no order"),
            Kind::Float => (name, of),
            _ => (&name[..3], of.arithmetic(of)),
        };
        let chosen = number(wide, self.apply(name, wide, &[left, right])?);
        Ok(number(of, self.cast(chosen, of)?))
    }

    pub(super) fn function_of_numbers(&mut self, name: &'static str, args: &[Number]) -> Result<Number> {
        let Some(joined) = args.iter().map(|each| each.of).reduce(Scalar::join) else {
            return self.unsupported("this call");
        };
        let (wide, kind) = (joined.arithmetic(joined), joined.kind());
        let (result, of) = match (name, args, kind) {
            ("negative", [Number { value: Expr::Int(value), .. }], _) => {
                return Ok(number(I8, Expr::Int(value.wrapping_neg())));
            }
            ("negative", [Number { value: Expr::Float(value), .. }], _) => {
                return Ok(number(F8, Expr::Float(-value)));
            }
            ("positive", [same], _)
            | ("real" | "conjugate", [same], real!())
            | ("abs", [same], Kind::Bool | Kind::Unsigned) => return Ok(same.clone()),
            ("imag", [_], real!()) => {
                return Ok(number(joined, self.cast(number(I8, Expr::Int(0)), joined)?));
            }
            ("isnan" | "isinf" | "isfinite", [_], integer!()) => {
                return Ok(number(B1, Expr::Int((name == "isfinite").into())));
            }
            ("square", [base], _) => return self.power(base.clone(), number(I8, Expr::Int(2))),
            ("minimum" | "maximum", [a, b], _) => return self.extreme(name, a.clone(), b.clone()),
            ("clip", [value, low, high], _) => {
                let raised = self.extreme("maximum", value.clone(), low.clone())?;
                return self.extreme("minimum", raised, high.clone());
            }
            ("where", [test, a, b], _) => {
                let test = self.cast(test.clone(), B1)?;
                let chosen = self.choose(test, &|_| Ok(a.clone().into()), &|_| Ok(b.clone().into()))?;
                let (chosen, of) = (self.number(chosen)?, a.of.join(b.of));
                return Ok(number(of, self.cast(chosen, of)?));
            }
            ("invert", [it], Kind::Bool) | ("logical_not", [it], _) => {
                return Ok(number(B1, logic("not", [self.cast(it.clone(), B1)?])));
            }
            ("logical_and" | "logical_or" | "logical_xor", [_, _], _) => {
                return Ok(number(B1, self.apply(&name["logical_".len()..], B1, args)?));
            }
            ("negative", [_], _)
            | ("invert", [_], Kind::Unsigned | Kind::Signed)
            | ("abs" | "sign", [_], real!()) => (wide, wide),
            ("isnan" | "isinf" | "isfinite", [_], _) | ("signbit", [_], real!()) => (B1, joined.inexact()),
            ("abs" | "real" | "imag" | "angle", [_], Kind::Complex) => (joined.real(), joined),
            ("conjugate" | "exp" | "log" | "sqrt", [_], Kind::Complex) => (joined, joined),
            (_, _, real!()) if REAL_FUNCTIONS.contains(&(name, args.len())) => {
                (joined.inexact(), joined.inexact())
            }
            _ => return self.unsupported(&format!("`{name}` of these arguments")),
        };
        Ok(number(result, self.apply(name, of, args)?))
    }
}
