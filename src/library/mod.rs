//! What ophid knows of builtins, standard functions and the methods of builtin classes: one [`Row`] for each form of a call.
//!
//! A row's result only spreads hints. Its rule runs once a guard has shown that the name still means that function.

mod functions;
mod methods;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::ir::exits::{Exact, View};
use crate::ir::primitives::Primitive;

pub struct Row {
    /// Full names, apart by spaces: `len`, `math.sqrt`, `str.find`. `math.*` stands for the members that have no row.
    names: &'static str,
    /// A method's first is its receiver.
    pub parameters: &'static [Takes],
    pub result: Gives,
    pub rule: Rule,
}

/// What an argument must be expected to be for a row's rule to apply, and the form in which a primitive gets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Any,
    /// Any object, whose identity shows in the result.
    Identity,
    /// Any value, which the rule computes with if it is a number.
    Operand,
    Int,
    /// Any number that proves to be an int.
    Index,
    Float,
    /// Any number, as a double. A value of which nothing is known is taken for one.
    Double,
    /// A str that is known to have one character, as its code.
    Char,
    Class(Exact),
    /// The parameter before this, any number of times or not at all.
    More,
}

/// How the hint of a result follows from those of the arguments.
#[derive(Debug, Clone, Copy)]
pub enum Gives {
    Unknown,
    Mixed,
    None,
    Bool,
    Int,
    Float,
    Complex,
    Str,
    Bytes,
    ByteArray,
    Numberlike,
    Argument(usize),
    /// What iterating over it gives.
    Item(&'static Gives),
    /// The values of the mapping that is the first argument.
    Value,
    /// The first argument, or a float if that is complex.
    Magnitude,
    AnyArgument,
    ItemOfAny,
    /// A tuple with an item of each argument.
    ItemOfEach,
    /// What the first argument returns when it is called without arguments, and with an item of each of the others.
    Made,
    Mapped,
    /// An item of the second argument, which the first is called with.
    Filtered,
    /// A callable that returns what the first argument does, or a decorator that makes one.
    Wrapper,
    Either(&'static Gives, &'static Gives),
    Callable(&'static Gives),
    Of(Container, &'static [Gives]),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Container {
    List,
    Tuple,
    /// A tuple of known length.
    Record,
    /// A list or a tuple.
    Sequence,
    Range,
    /// An `array.array`.
    Array,
    /// A `memoryview`.
    View,
    Set,
    FrozenSet,
    Deque,
    Dict,
    /// A `defaultdict`, a `Counter` or any other mapping that is not exactly a dict.
    Mapping,
    /// Anything else that can be iterated.
    Iterable,
    /// Its part is what awaiting it gives.
    Coroutine,
}

/// Selects the code in `specialize::rules` that makes a call faster.
#[derive(Debug, Clone, Copy)]
pub enum Rule {
    /// The call stays as it is.
    None,
    /// The primitive does all of it. Its declaration says what effects it has, and what it returns.
    Primitive(&'static Primitive),
    /// The same, for a primitive that is given the callee too, and calls that in the cases which it does not cover.
    Shortcut(&'static Primitive),
    /// The result is the argument.
    Same,
    Absolute,
    Bool,
    Cast,
    Complex,
    DivMod,
    EmptySet,
    Float,
    Int,
    IsInstance,
    Length,
    Ord,
    Super,
    Type,
    Range,
    Enumerate,
    Zip,
    Reversed,
    /// These consume an iterable, and so may take in a generator expression.
    Sum,
    /// `any` stops at an item that is true, and `all` at one that is false.
    StopsAt(bool),
    /// An item wins if it stands in this relation to the best so far.
    Extreme(&'static str),
    /// Makes a list, a tuple or a set of the items.
    Collect(Exact),
    Append,
    /// To the end of a deque that has this name in the runtime.
    AppendAt(&'static str),
    DictGet,
    View(View),
}

const fn row(names: &'static str, parameters: &'static [Takes], result: Gives, rule: Rule) -> Row {
    Row { names, parameters, result, rule }
}

/// A row that only spreads hints, whatever the arguments.
const fn hint(names: &'static str, result: Gives) -> Row {
    row(names, &[Takes::Any, Takes::More], result, Rule::None)
}

impl Row {
    /// What the row asks of each argument, if a call may have that many.
    pub fn takes(&self, count: usize) -> Option<impl Iterator<Item = Takes>> {
        let (fixed, repeated) = match self.parameters {
            [fixed @ .., repeated, Takes::More] => (fixed, Some(*repeated)),
            fixed => (fixed, None),
        };
        let fits = count == fixed.len() || (count > fixed.len() && repeated.is_some());
        fits.then(|| fixed.iter().copied().chain(repeated.into_iter().cycle()).take(count))
    }

    pub fn has_rule(&self) -> bool {
        !matches!(self.rule, Rule::None)
    }
}

static BY_NAME: LazyLock<FxHashMap<&str, Vec<&Row>>> = LazyLock::new(|| {
    let mut rows: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for row in functions::ROWS.iter().chain(methods::ROWS) {
        row.names.split_whitespace().for_each(|name| rows.entry(name).or_default().push(row));
    }
    rows
});

/// The rows of a full name, in the order in which they are tried.
pub fn rows(name: &str) -> &'static [&'static Row] {
    let of_owner = || BY_NAME.get(format!("{}.*", name.split_once('.')?.0).as_str());
    BY_NAME.get(name).or_else(of_owner).map_or(&[], Vec::as_slice)
}

/// The rows of a name that have a rule for a call with so many arguments.
pub fn rules(name: &str, count: usize) -> impl Iterator<Item = &'static Row> + use<> {
    rows(name).iter().copied().filter(move |row| row.has_rule() && row.takes(count).is_some())
}

/// Whether a standard class has a method of this name, so that a class of the program having one too says nothing
/// about an unknown receiver.
pub fn is_common_method(name: &str) -> bool {
    const NAMES: &str = "add append clear close copy count decode discard encode extend find format get group index insert \
        items join keys lower match pop read remove replace reverse search send setdefault sort split startswith strip \
        update upper values write";
    name.starts_with("__") || NAMES.split_whitespace().any(|common| common == name)
}

impl Rule {
    /// Whether it may take in a generator expression.
    pub fn consumes(self) -> bool {
        matches!(self, Rule::Sum | Rule::StopsAt(_) | Rule::Extreme(_) | Rule::Collect(_))
    }
}

/// Whether a name is that of one of the builtin classes that programs commonly test for.
pub fn is_class(name: &str) -> bool {
    matches!(name, "bool" | "int" | "float" | "complex" | "str" | "tuple" | "list" | "dict" | "set" | "slice")
}
