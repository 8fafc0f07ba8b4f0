//! The functions of `builtins`, `math`, `cmath` and `numpy`, and the methods of arrays.

use super::calls::Arguments;
use super::elementwise::Rule;
use super::*;
use crate::syntax::tree::BinaryOp;

#[rustfmt::skip]
const SYNONYMS: &[(&str, &str)] = &[
    ("arcsin", "asin"), ("arccos", "acos"), ("arctan", "atan"), ("arctan2", "atan2"), ("arcsinh", "asinh"),
    ("arccosh", "acosh"), ("arctanh", "atanh"), ("absolute", "abs"), ("conj", "conjugate"), ("phase", "angle"),
    ("rad2deg", "degrees"), ("deg2rad", "radians"), ("amin", "min"), ("amax", "max"), ("around", "round"),
    ("true_divide", "divide"), ("remainder", "mod"), ("bitwise_not", "invert"), ("linalg.norm", "norm"),
    ("identity", "eye"), ("matmul", "dot"),
];

#[rustfmt::skip]
const OPERATORS: &[(&str, BinaryOp)] = &[
    ("add", BinaryOp::Add), ("subtract", BinaryOp::Sub), ("multiply", BinaryOp::Mul), ("divide", BinaryOp::Div),
    ("floor_divide", BinaryOp::FloorDiv), ("mod", BinaryOp::Mod), ("power", BinaryOp::Pow),
    ("bitwise_and", BinaryOp::And), ("bitwise_or", BinaryOp::Or), ("bitwise_xor", BinaryOp::Xor),
    ("left_shift", BinaryOp::LShift), ("right_shift", BinaryOp::RShift), ("dot", BinaryOp::MatMul),
];

impl Lowerer<'_, '_> {
    pub(super) fn library(&mut self, path: &str, args: &mut Arguments) -> Result<Value> {
        let (module, written) = path.split_once('.').unwrap_or_default();
        let name = SYNONYMS.iter().find(|row| row.0 == written).map_or(written, |row| row.1);
        let value = match (module, name) {
            ("builtins", "complex") if args.positional.len() == 2 => {
                let parts =
                    args.rest().into_iter().map(|it| self.number(it).and_then(|it| self.cast(it, F8)));
                Some(Value::new(C16, Expr::Op("make", C16, parts.collect::<Result<_>>()?)))
            }
            _ if let Some(to) = Known::Path(path.to_owned()).scalar() => {
                Some(self.map(Rule::Cast(to), args.rest())?)
            }
            ("builtins", _) => self.builtin(name, args.rest())?,
            ("math", "floor" | "ceil" | "trunc") => Some(self.whole_number(name, args.rest())?),
            ("math", "log") if args.positional.len() == 2 => {
                let logs = args.rest().into_iter().map(|it| self.map(Rule::Function("log"), vec![it]));
                let logs = logs.collect::<Result<_>>()?;
                Some(self.map(Rule::Binary(BinaryOp::Div), logs)?)
            }
            ("numpy", _) if let Some(value) = self.numpy(name, args)? => Some(value),
            ("math" | "cmath" | "numpy", _) if let Some(name) = numbers::function_named(name) => {
                let mut operands = args.rest();
                if let ("cmath", [only]) = (module, &mut operands[..]) {
                    *only = self.map(Rule::Cast(C16), vec![only.clone()])?;
                }
                Some(self.map(Rule::Function(name), operands)?)
            }
            _ => None,
        };
        value.map_or_else(|| self.unsupported(&format!("`{}`", path.trim_start_matches("builtins."))), Ok)
    }

    fn builtin(&mut self, name: &str, mut args: Vec<Value>) -> Result<Option<Value>> {
        if let ("min" | "max", [Value::Tuple(items)]) = (name, &args[..]) {
            args = items.clone();
        }
        Ok(Some(match (name, &args[..]) {
            ("len", [Value::Tuple(items)]) => Value::new(I8, Expr::Int(items.len() as i64)),
            ("len", [array]) if let Some((_, shape)) = array.extent() => Value::new(I8, shape[0].clone()),
            ("abs", [_]) => self.map(Rule::Function("abs"), args)?,
            ("pow", [_, _]) => self.map(Rule::Binary(BinaryOp::Pow), args)?,
            ("round", [_]) => self.whole_number("rint", args)?,
            ("round", [value, digits]) => self.round(value.clone(), digits.clone())?,
            ("divmod", [_, _]) => Value::Tuple(vec![
                self.map(Rule::Binary(BinaryOp::FloorDiv), args.clone())?,
                self.map(Rule::Binary(BinaryOp::Mod), args)?,
            ]),
            ("min" | "max", [first, rest @ ..]) if !rest.is_empty() => {
                let (name, mut best) =
                    (if name == "min" { "min" } else { "max" }, self.number(first.clone())?);
                for other in rest {
                    best = self.number(other.clone()).and_then(|other| self.extreme(name, best, other))?;
                }
                best.into()
            }
            ("sum" | "any" | "all", [array]) if array.type_of().rank() == 1 => {
                self.reduce(name, array.clone())?
            }
            ("min" | "max", [array]) if let Some((element, [length])) = array.extent() => {
                let is_empty = int("eq", [length.clone(), Expr::Int(0)]);
                self.fail_if(is_empty, "ValueError", &format!("{name}() iterable argument is empty"));
                let first = self.element(array, &[Expr::Int(0)])?;
                let best = self.variable(Slot::Number(element), first.value);
                let so_far = Value::new(element, Expr::Var(best));
                self.each_index(std::slice::from_ref(length), Schedule::InOrder, &mut |it, at| {
                    let pair = vec![so_far.clone(), it.element(array, at)?.into()];
                    let chosen = it.builtin(name, pair)?.expect("two numbers have an extreme");
                    it.store(&[best], &Type::Number(element), chosen)
                })?;
                so_far
            }
            _ => return Ok(None),
        }))
    }

    fn whole_number(&mut self, rounding: &str, args: Vec<Value>) -> Result<Value> {
        let rounded = match (&args[..], numbers::function_named(rounding)) {
            ([Value::Number(it)], Some(name)) if !it.of.is_integer() => {
                vec![self.map(Rule::Function(name), args)?]
            }
            _ => args,
        };
        self.map(Rule::Cast(I8), rounded)
    }

    fn round(&mut self, value: Value, digits: Value) -> Result<Value> {
        let (Type::Number(of @ (F4 | F8)) | Type::Array { element: of @ (F4 | F8), .. }) = value.type_of()
        else {
            return self.unsupported("rounding this");
        };
        let scale = self.binary(BinaryOp::Pow, Value::new(F8, Expr::Float(10.0)), digits)?;
        let scaled = self.binary(BinaryOp::Mul, value, scale.clone())?;
        let rounded = self.map(Rule::Function("rint"), vec![scaled])?;
        self.binary(BinaryOp::Div, rounded, scale).and_then(|it| self.map(Rule::Cast(of), vec![it]))
    }

    fn numpy(&mut self, name: &str, args: &mut Arguments) -> Result<Option<Value>> {
        Ok(Some(match name {
            "dot" if self.request.mode.is_prelude && args.positional.len() == 3 => {
                self.call_matmul(args.rest())?
            }
            _ if reductions::NAMES.contains(&name) => {
                let array = self.required(args, "a")?;
                match args.optional("axis") {
                    Some(axis) => {
                        self.prelude("_along", vec![Value::Known(Known::Text(name.into())), array, axis])?
                    }
                    None => self.reduce(name, array)?,
                }
            }
            "where" if args.positional.len() == 1 => self.prelude("nonzero", args.rest())?,
            _ if let Some(value) = self.call_prelude(name, args)? => value,
            _ if let Some(&(_, op)) = OPERATORS.iter().find(|row| row.0 == name) => {
                let (left, right) = (self.required(args, "x1")?, self.required(args, "x2")?);
                let was_strict = std::mem::replace(&mut self.is_strict, false);
                let value = self.binary(op, left, right)?;
                self.is_strict = was_strict;
                value
            }
            "shape" | "size" | "ndim" => self.required(args, "a").and_then(|it| self.attribute(it, name))?,
            "transpose" => self.required(args, "a").and_then(|it| self.attribute(it, "T"))?,
            "dtype" => Value::Dtype(self.required(args, "dtype").and_then(|it| self.dtype(&it))?),
            "round" => {
                let value = self.required(args, "a")?;
                self.round(value, args.optional("decimals").unwrap_or(Value::new(I8, Expr::Int(0))))?
            }
            "finfo" | "iinfo" => {
                let of = self.required(args, "dtype").and_then(|it| self.dtype(&it))?;
                let fields = limits(of).into_iter().map(|(name, value)| (name.to_owned(), value));
                Value::Known(Known::Dict(Rc::new(fields.collect())))
            }
            _ => return self.create(name, args),
        }))
    }

    pub(super) fn method(&mut self, owner: Value, name: &str, args: &mut Arguments) -> Result<Value> {
        match (owner, name) {
            (Value::Dtype(to), "type") => self.map(Rule::Cast(to), args.rest()),
            (Value::Array(view), "fill") => {
                let value = self.required(args, "value")?;
                self.write(&arrays::Place { view, picks: None }, value).map(|()| Value::Known(Known::None))
            }
            (array @ Value::Array(_), "sort") => self.prelude("_sort_rows", vec![array]),
            (number @ Value::Number(_), "item") => Ok(number),
            (owner @ (Value::Number(_) | Value::Array(_) | Value::Formula(_)), _) => {
                args.positional.push_front(owner);
                self.library(&format!("numpy.{name}"), args)
            }
            _ => self.unsupported(&format!("the method `{name}`")),
        }
    }
}

fn limits(of: Scalar) -> Vec<(&'static str, Known)> {
    let floats = |eps, max: f64, tiny| {
        [("eps", eps), ("max", max), ("min", -max), ("tiny", tiny)]
            .map(|(name, it)| (name, Known::Float(it)))
            .into()
    };
    let spare = 64 - 8 * of.size();
    match of {
        F4 => floats(f32::EPSILON.into(), f32::MAX.into(), f32::MIN_POSITIVE.into()),
        F8 => floats(f64::EPSILON, f64::MAX, f64::MIN_POSITIVE),
        I1 | I2 | I4 | I8 => {
            vec![("min", Known::Int(i64::MIN >> spare)), ("max", Known::Int(i64::MAX >> spare))]
        }
        U1 | U2 | U4 => vec![("min", Known::Int(0)), ("max", Known::Int(i64::MAX >> (spare - 1)))],
        _ => Vec::new(),
    }
}
