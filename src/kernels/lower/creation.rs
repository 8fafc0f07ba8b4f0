//! New arrays. They are in C order.

use super::calls::Arguments;
use super::*;

/// `OPH_MAX_RANK` in the runtime.
pub const MAX_RANK: usize = 8;

impl Lowerer<'_, '_> {
    pub(super) fn allocate(&mut self, element: Scalar, shape: &[Expr], zeroed: bool) -> Result<Array> {
        if !(1..=MAX_RANK).contains(&shape.len()) {
            return self.unsupported("an array of this rank");
        }
        let shape: Vec<_> = shape.iter().map(|length| self.simple(I8, length.clone())).collect();
        let (mut bytes, mut strides) = (Expr::Int(element.size()), Vec::new());
        for length in shape.iter().rev() {
            strides.insert(0, bytes.clone());
            bytes = self.simple(I8, int("bytes", [bytes, length.clone()]));
        }
        let (owner, data) = (self.temporary(Slot::Owner), self.temporary(Slot::Address));
        self.emit(Stmt::Allocate { owner, data, bytes, zeroed, line: self.line() });
        Ok(Array { element, data: Expr::Var(data), owner: Expr::Var(owner), shape, strides })
    }

    fn filled(&mut self, element: Scalar, shape: &[Expr], value: &Value) -> Result<Array> {
        let array = self.allocate(element, shape, false)?;
        self.each_index(shape, &mut |it, at| {
            it.element(value, at).and_then(|item| it.put(&array, at, item))
        })?;
        Ok(array)
    }

    pub(super) fn copy(&mut self, value: &Value, element: Scalar) -> Result<Array> {
        match value.extent() {
            Some((_, shape)) => self.filled(element, shape, value),
            None => self.unsupported("copying this"),
        }
    }

    pub(super) fn shape(&mut self, value: Value) -> Result<Vec<Expr>> {
        let lengths = if let Value::Tuple(items) = value { items } else { vec![value] };
        let mut shape = Vec::new();
        for length in lengths {
            let length = self.integer(length).map(|it| self.simple(I8, it))?;
            self.fail_if(
                int("lt", [length.clone(), Expr::Int(0)]),
                "ValueError",
                "negative dimensions not allowed",
            );
            shape.push(length);
        }
        Ok(shape)
    }

    /// `np.array` of nested tuples of numbers.
    pub(super) fn array_of(&mut self, value: Value, element: Option<Scalar>) -> Result<Value> {
        let (mut level, mut shape) = (vec![value], Vec::new());
        while let Some(Value::Tuple(first)) = level.first() {
            let length = first.len();
            let rows = level.into_iter().map(|row| match row {
                Value::Tuple(items) if items.len() == length => Ok(items),
                _ => self.unsupported("an array of uneven rows"),
            });
            level = rows.collect::<Result<Vec<_>>>()?.concat();
            shape.push(Expr::Int(length as i64));
        }
        let numbers = level.into_iter().map(|item| self.number(item)).collect::<Result<Vec<_>>>()?;
        let element = element.or(numbers.iter().map(|each| each.of).reduce(Scalar::join)).unwrap_or(F8);
        let array = self.allocate(element, &shape, false)?;
        let flat = Array { strides: vec![Expr::Int(element.size())], ..array.clone() };
        (0..).zip(numbers).try_for_each(|(at, number)| self.put(&flat, &[Expr::Int(at)], number))?;
        Ok(Value::Array(array))
    }

    /// A call of one of NumPy's functions that make arrays; `None` if `name` is not one.
    pub(super) fn create(&mut self, name: &str, args: &mut Arguments) -> Result<Option<Value>> {
        let dtype =
            |it: &mut Self, args: &mut Arguments| args.optional("dtype").map(|of| it.dtype(&of)).transpose();
        let array = match name.strip_suffix("_like").unwrap_or(name) {
            stem @ ("empty" | "zeros" | "ones" | "full") => {
                let first = self.required(args, "shape")?;
                let (shape, like) = match first.extent() {
                    Some((element, shape)) if stem != name => (shape.to_vec(), Some(element)),
                    _ if stem != name => return self.unsupported("this call"),
                    _ => (self.shape(first)?, None),
                };
                let fill = if stem == "full" {
                    self.required(args, "fill_value")?
                } else {
                    Value::new(F8, Expr::Float(1.0))
                };
                let fill = self.snapshot(fill).and_then(|it| self.number(it))?;
                let element = dtype(self, args)?.or(like).unwrap_or(fill.of);
                match stem {
                    "ones" | "full" => self.filled(element, &shape, &fill.into())?,
                    _ => self.allocate(element, &shape, stem == "zeros")?,
                }
            }
            "copy" | "astype" | "array" | "asarray" | "ascontiguousarray" => {
                let (source, element) = (self.required(args, "a")?, dtype(self, args)?);
                match source.extent() {
                    None => return self.array_of(source, element).map(Some),
                    Some((own, _)) if name == "asarray" && element.is_none_or(|it| it == own) => {
                        self.array(source)?
                    }
                    Some((own, _)) => self.copy(&source, element.unwrap_or(own))?,
                }
            }
            "flatten" | "cumsum" | "cumprod" => {
                let source = self.required(args, "a")?;
                let Some((own, _)) = source.extent() else { return self.unsupported("this call") };
                let element = if name == "flatten" { own } else { own.arithmetic(own) };
                let copy = self.copy(&source, element)?;
                let length = self.simple(I8, arrays::size(&copy.shape));
                let flat =
                    Array { shape: vec![length.clone()], strides: vec![Expr::Int(element.size())], ..copy };
                if name != "flatten" {
                    self.each_index(&[int("sub", [length, Expr::Int(1)])], &mut |it, at| {
                        let next = [int("add", [at[0].clone(), Expr::Int(1)])];
                        let pair = [it.load(&flat, at), it.load(&flat, &next)];
                        let value = it.apply(if name == "cumsum" { "add" } else { "mul" }, element, &pair)?;
                        it.put(&flat, &next, numbers::number(element, value))
                    })?;
                }
                flat
            }
            "arange" => {
                let bounds = args.rest().into_iter().map(|it| self.integer(it).map(|it| self.simple(I8, it)));
                let (start, stop, step) = match &bounds.collect::<Result<Vec<_>>>()?[..] {
                    [stop] => (Expr::Int(0), stop.clone(), Expr::Int(1)),
                    [start, stop] => (start.clone(), stop.clone(), Expr::Int(1)),
                    [start, stop, step] => (start.clone(), stop.clone(), step.clone()),
                    _ => return self.unsupported("this call"),
                };
                self.fail_if(
                    int("eq", [step.clone(), Expr::Int(0)]),
                    "ZeroDivisionError",
                    "division by zero",
                );
                let element = dtype(self, args)?.unwrap_or(I8);
                let array =
                    self.allocate(element, &[int("trips", [start.clone(), stop, step.clone()])], false)?;
                self.each_index(&array.shape, &mut |it, at| {
                    let value = int("add", [start.clone(), int("mul", [at[0].clone(), step.clone()])]);
                    it.put(&array, at, numbers::number(I8, value))
                })?;
                array
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::Array(array)))
    }
}
