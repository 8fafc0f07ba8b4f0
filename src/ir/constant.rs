//! Python objects that are known when the module is translated.

use std::fmt;

use num_bigint::BigInt;

use crate::syntax::tree::Text;

/// Floats are held as their bits, so that `0.0` and `-0.0` stay apart.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Constant {
    None,
    Ellipsis,
    Bool(bool),
    Int(BigInt),
    Float(u64),
    Complex(u64, u64),
    Str(Text),
    Bytes(Vec<u8>),
    Tuple(Vec<Constant>),
    FrozenSet(Vec<Constant>),
}

impl Constant {
    pub fn str(text: &str) -> Self {
        Constant::Str(text.into())
    }

    pub fn int(value: impl Into<BigInt>) -> Self {
        Constant::Int(value.into())
    }

    pub fn float(value: f64) -> Self {
        Constant::Float(value.to_bits())
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let list = |items: &[Constant]| items.iter().map(Constant::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Constant::None => out.write_str("None"),
            Constant::Ellipsis => out.write_str("..."),
            Constant::Bool(value) => out.write_str(if *value { "True" } else { "False" }),
            Constant::Int(value) => write!(out, "{value}"),
            Constant::Float(bits) => write!(out, "{:?}", f64::from_bits(*bits)),
            Constant::Complex(real, imaginary) => {
                write!(out, "complex({:?}, {:?})", f64::from_bits(*real), f64::from_bits(*imaginary))
            }
            Constant::Str(text) => write!(out, "{:?}", String::from_utf8_lossy(&text.0)),
            Constant::Bytes(bytes) => write!(out, "b\"{}\"", bytes.escape_ascii()),
            Constant::Tuple(items) if items.len() == 1 => write!(out, "({},)", items[0]),
            Constant::Tuple(items) => write!(out, "({})", list(items)),
            Constant::FrozenSet(items) => write!(out, "frozenset({})", list(items)),
        }
    }
}
