//! How control passes between a function's two bodies, as data.
//!
//! An [`Exit`] says how to make each variable of the generic body from what the fast body holds. A [`Reentry`] reads
//! the same descriptions backwards: what each variable must be, and which registers receive it.
//! `passes::pack_exits` turns both into the compact form that the runtime reads.

use super::{LocalId, Operand, Reg, Type, Use};

/// A builtin class that a guard can test for exactly. The order is that in `oph_expect`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exact {
    List,
    Tuple,
    Str,
    Bytes,
    ByteArray,
    Dict,
    Set,
    Deque,
    NoneType,
    /// Either of the first two.
    Sequence,
}

impl Exact {
    pub fn symbol(self) -> Operand {
        Operand::Symbol(match self {
            Exact::List => "&PyList_Type",
            Exact::Tuple => "&PyTuple_Type",
            Exact::Str => "&PyUnicode_Type",
            Exact::Bytes => "&PyBytes_Type",
            Exact::ByteArray => "&PyByteArray_Type",
            Exact::Dict => "&PyDict_Type",
            Exact::Set => "&PySet_Type",
            Exact::Deque => "oph_deque_class",
            Exact::NoneType => "OPH_NONE_TYPE",
            Exact::Sequence => unreachable!("it stands for two classes"),
        })
    }

    /// The name that its methods have in the library.
    pub fn name(self) -> &'static str {
        match self {
            Exact::List => "list",
            Exact::Tuple => "tuple",
            Exact::Str => "str",
            Exact::Bytes => "bytes",
            Exact::ByteArray => "bytearray",
            Exact::Dict => "dict",
            Exact::Set => "set",
            Exact::Deque => "deque",
            Exact::NoneType => "None",
            Exact::Sequence => "sequence",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    Keys,
    Values,
    Items,
    /// Of a set.
    Members,
}

/// What the fast body has of an object, or of a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Held {
    Borrowed,
    Owned,
    /// Owned, or null.
    Nullable,
}

/// An object that the fast body has not made. `Kind` in the specialiser says what the words and parts of each are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Bool,
    Int,
    UInt,
    Float,
    Real,
    Complex,
    Char,
    Empty(Exact),
    Cell,
    Tuple,
    /// The one word is the site of its class.
    Instance,
    /// The same without its class among the parts: that is a second word, and may have died.
    FormerInstance,
    /// The words are a builtin class and a name.
    Method,
    Range,
    Items,
    Reversed,
    Entries(View),
    Enumerate,
    Zip,
}

impl Form {
    pub fn word_type(self, index: usize) -> Type {
        match (self, index) {
            (Form::Bool, _) | (Form::Real, 1) => Type::Flag,
            (Form::UInt, _) => Type::UInt,
            (Form::Float | Form::Real | Form::Complex, _) => Type::Float,
            (Form::Instance | Form::FormerInstance | Form::Method, _) => Type::Pointer,
            _ => Type::Int,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Description {
    Null,
    /// An object or a word. Only a re-entry names a class.
    Object {
        object: Operand,
        held: Held,
        class: Option<Exact>,
    },
    /// `boxed` is an owned word that may be a number's object already.
    Unmade {
        form: Form,
        words: Vec<Operand>,
        parts: Vec<Description>,
        boxed: Option<Operand>,
    },
    /// An object that [`Description::Again`] mentions later. These are numbered in the order in which they end.
    Shared(Box<Description>),
    Again(usize),
}

/// One variable of the generic body.
#[derive(Debug, Clone, PartialEq)]
pub enum Variable {
    /// A local, or past those a register that waits in the frame.
    Slot(usize, Description),
    /// A machine value, by its number among the frame's raw words.
    Raw(usize, Type, Operand),
    /// A local whose value is in its home, unless an earlier description has given it one.
    Home {
        local: LocalId,
        /// Whether it is never deleted, so that an empty slot can stand for the home.
        may_stay: bool,
    },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Exit {
    /// The resume point of the generic body; `None` for a generator that goes on where that was suspended.
    pub resume: Option<usize>,
    pub has_frame: bool,
    pub has_error: bool,
    pub variables: Vec<Variable>,
    /// What the fast body owns and the generic body has no use for.
    pub released: Vec<Operand>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reentry {
    pub resume: usize,
    pub variables: Vec<Variable>,
    /// The parameters of a generator that stay in its frame.
    pub staying: Vec<LocalId>,
}

impl Variable {
    /// How many objects it describes.
    pub fn size(&self) -> usize {
        if let Variable::Slot(_, description) = self { description.size() } else { 0 }
    }
}

impl Description {
    fn size(&self) -> usize {
        match self {
            Description::Unmade { parts, .. } => 1 + parts.iter().map(Description::size).sum::<usize>(),
            Description::Shared(inner) => inner.size(),
            Description::Null | Description::Object { .. } | Description::Again(_) => 1,
        }
    }

    /// Its operands, each with whether a reference goes with it.
    fn collect(&self, found: &mut Vec<Use>) {
        match self {
            Description::Null | Description::Again(_) => {}
            Description::Object { object, held, .. } => found.push((*object, *held != Held::Borrowed)),
            Description::Unmade { words, parts, boxed, .. } => {
                found.extend(boxed.map(|word| (word, true)));
                found.extend(words.iter().map(|&word| (word, false)));
                parts.iter().for_each(|part| part.collect(found));
            }
            Description::Shared(inner) => inner.collect(found),
        }
    }
}

fn operands(variables: &[Variable]) -> Vec<Use> {
    let mut found = Vec::new();
    for variable in variables {
        match variable {
            Variable::Slot(_, description) => description.collect(&mut found),
            Variable::Raw(_, _, word) => found.push((*word, false)),
            Variable::Home { .. } => {}
        }
    }
    found
}

impl Exit {
    pub fn uses(&self) -> Vec<Use> {
        let mut uses = operands(&self.variables);
        uses.extend(self.released.iter().map(|&object| (object, true)));
        uses
    }
}

impl Reentry {
    /// The registers that it assigns, each with whether it gets a reference.
    pub fn defs(&self) -> impl Iterator<Item = (Reg, bool)> + use<> {
        operands(&self.variables)
            .into_iter()
            .filter_map(|(operand, is_owned)| Some((operand.reg()?, is_owned)))
    }
}
