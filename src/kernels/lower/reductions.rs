//! From a whole array to one number. Sums go from left to right.

use super::elementwise::Rule;
use super::numbers::number;
use super::*;
use crate::syntax::tree::{BinaryOp, CompareOp};

#[rustfmt::skip]
pub const NAMES: &[&str] = &[
    "sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero",
    "nansum", "nanprod", "nanmean", "nanmin", "nanmax",
];

impl Lowerer<'_, '_> {
    pub(super) fn reduce(&mut self, name: &str, array: Value) -> Result<Value> {
        let Some((element, shape)) = array.extent() else { return self.unsupported("this reduction") };
        let (size, wide) = (Value::new(I8, arrays::size(shape)), element.arithmetic(element));
        let whole = |value| Value::new(I8, Expr::Int(value));
        match name {
            "sum" => self.fold("add", wide, 0, &array),
            "prod" => self.fold("mul", wide, 1, &array),
            "any" => self.fold("or", B1, 0, &array),
            "all" => self.fold("and", B1, 1, &array),
            "count_nonzero" => self.map(Rule::Cast(B1), vec![array]).and_then(|it| self.reduce("sum", it)),
            "mean" => {
                let total = self.fold("add", element.inexact(), 0, &array)?;
                self.average(total, size)
            }
            "var" | "std" => {
                let array = Value::Array(self.array(array)?);
                let mean = self.reduce("mean", array.clone())?;
                let mut value = self.binary(BinaryOp::Sub, array, mean)?;
                for step in ["abs", "square"] {
                    value = self.map(Rule::Function(step), vec![value])?;
                }
                let variance = self.reduce("mean", value)?;
                if name == "std" { self.map(Rule::Function("sqrt"), vec![variance]) } else { Ok(variance) }
            }
            "nansum" | "nanprod" | "nanmean" => {
                let gaps = self.map(Rule::Function("isnan"), vec![array.clone()])?;
                let neutral = self.map(Rule::Cast(element), vec![whole((name == "nanprod").into())])?;
                let filled = self.map(Rule::Function("where"), vec![gaps.clone(), neutral, array])?;
                let total = self.reduce(if name == "nanprod" { "prod" } else { "sum" }, filled)?;
                if name != "nanmean" {
                    return Ok(total);
                }
                let known =
                    self.reduce("sum", gaps).and_then(|gaps| self.binary(BinaryOp::Sub, size, gaps))?;
                self.average(total, known)
            }
            _ => self.search(name, &array, element, shape),
        }
    }

    fn fold(&mut self, operation: &'static str, of: Scalar, start: i64, array: &Value) -> Result<Value> {
        let total =
            self.cast(number(I8, Expr::Int(start)), of).map(|it| self.variable(Slot::Number(of), it))?;
        self.each_index(array.extent().map_or(&[], |it| it.1), Schedule::InOrder, &mut |it, at| {
            let pair = [number(of, Expr::Var(total)), it.element(array, at)?];
            let value = it.apply(operation, of, &pair)?;
            it.emit(Stmt::Assign(total, value));
            if of == B1 {
                it.break_if(logic("xor", [Expr::Var(total), Expr::Int(start)]));
            }
            Ok(())
        })?;
        Ok(Value::new(of, Expr::Var(total)))
    }

    fn average(&mut self, total: Value, count: Value) -> Result<Value> {
        let pair = [self.number(total)?, self.number(count)?];
        let of = pair[0].of.inexact();
        Ok(Value::new(of, self.apply("div", of, &pair)?))
    }

    /// The least or greatest element, or its place. The first NaN wins, unless the name says to skip them.
    fn search(&mut self, name: &str, array: &Value, of: Scalar, shape: &[Expr]) -> Result<Value> {
        let message = "zero-size array to reduction operation which has no identity";
        self.fail_if(int("eq", [arrays::size(shape), Expr::Int(0)]), "ValueError", message);
        let first = self.element(array, &vec![Expr::Int(0); shape.len()])?;
        let best = self.variable(Slot::Number(of), first.value);
        let [place, seen] = [(); 2].map(|()| self.variable(Slot::Number(I8), Expr::Int(0)));
        let order = if name.ends_with("min") { CompareOp::Le } else { CompareOp::Ge };
        self.each_index(shape, Schedule::InOrder, &mut |it, at| {
            let item = it.element(array, at)?;
            let (old, new) = (number(of, Expr::Var(best)), number(of, it.simple(of, item.value)));
            let stays = it.comparison(order, old.clone(), new.clone())?.value;
            let decides =
                it.function_of_numbers("isnan", &[if name.starts_with("nan") { new.clone() } else { old }])?;
            it.when(logic("not", [stays]), |it| {
                it.when(logic("not", [decides.value]), |it| {
                    it.emit(Stmt::Assign(best, new.value));
                    it.emit(Stmt::Assign(place, Expr::Var(seen)));
                    Ok(())
                })
            })?;
            it.emit(Stmt::Assign(seen, int("add", [Expr::Var(seen), Expr::Int(1)])));
            Ok(())
        })?;
        Ok(if name.starts_with("arg") {
            Value::new(I8, Expr::Var(place))
        } else {
            Value::new(of, Expr::Var(best))
        })
    }
}
