//! The likely signatures of a kernel for which none is written.

use indexmap::IndexSet;

use super::effects::{self, Stores};
use super::entries::{Chooser, Entry, any_success};
use super::known::{Decoration, Form, Known, core_ranks};
use super::lower::{Origin, Refusal, Request};
use super::types::Scalar::{self, *};
use super::types::{Signature, Type};
use crate::source::Span;
use crate::syntax::tree::ExprKind;

/// Up to this many numbers of unknown type are tried in every mixture of integers and floats.
const MAX_MIXED: usize = 4;
const MAX_GUESSES: usize = 16;
/// How many element types are tried only because the module names them.
const MAX_NAMED: usize = 2;

/// The element types that are tried for the first array, those that are written, and the others.
const ARRAY_GUESSES: [[Scalar; 3]; 5] =
    [[F8, F8, F8], [F4, F4, F4], [I8, I8, I8], [F4, F4, F8], [I8, F8, F8]];

impl Chooser<'_, '_> {
    pub(super) fn guess(&mut self, how: &Decoration, is_wrapped: bool) -> Result<(), Refusal> {
        if how.form == Form::Ufunc { self.guess_elementwise(how) } else { self.guess_arrays(how, is_wrapped) }
    }

    /// The rank of each parameter, and its element type if anything tells it.
    fn clues(&mut self, how: &Decoration) -> Vec<(usize, Option<Scalar>)> {
        let (usage, def) = (self.program.usage(self.def, false), &self.program.module.finder.defs[self.def]);
        let (cores, inputs) = how.layout.as_deref().map(core_ranks).unwrap_or_default();
        let clues = def.node.parameters.iter().enumerate().map(|(at, parameter)| {
            let (hint, annotation) = (usage.hint(&parameter.name.text), &def.annotations[at]);
            let rank = match cores.get(at) {
                Some(0) => usize::from(at >= inputs || hint.rank > 0),
                Some(&core) => core,
                None => hint.rank.max((annotation.path() == Some("numpy.ndarray")).into()),
            };
            let is_binding =
                how.form != Form::Ufunc && annotation.path().is_some_and(|it| it != "builtins.float");
            let stated = annotation.scalar().filter(|_| is_binding);
            let is_flag = matches!(def.defaults[at], Some(Known::Bool(_)))
                || (hint.is_tested && rank > 0 && !hint.is_computed_with);
            (rank, stated.or(is_flag.then_some(B1)).or(hint.is_integer.then_some(I8)))
        });
        clues.collect()
    }

    fn guess_elementwise(&mut self, how: &Decoration) -> Result<(), Refusal> {
        let (clues, mut outcomes) = (self.clues(how), Vec::new());
        for guess in [F8, F4, I8, U8, C16] {
            let parameters: Vec<_> = clues
                .iter()
                .map(|clue| Type::Number(clue.1.filter(|_| guess != U8).unwrap_or(guess)))
                .collect();
            outcomes.push(self.add(how, Signature { parameters: parameters.clone(), result: None }, true));
            if guess == F4 {
                // For a computed `float32(float32)`, whose body mostly has a `float64` constant.
                _ = self.add(how, Signature { parameters, result: Some(Type::Number(F4)) }, true);
            }
        }
        any_success(outcomes)
    }

    /// Whether it is a private helper that only other kernels call, with types of their own.
    fn is_inner(&self) -> bool {
        let (Origin { finder, source }, def) = (self.program.module, self.def);
        let name = &finder.defs[def].node.name.text;
        let mentions = |span: Span| source.text[span.start as usize..span.end as usize].contains(name);
        let mut users = finder.defs.iter().filter(|(id, user)| *id != def && mentions(user.span)).peekable();
        name.starts_with('_') && users.peek().is_some() && users.all(|(_, user)| !user.decorations.is_empty())
    }

    /// The less usual element types that the module names, as in `dtype=np.uint8`.
    fn named_elements(&self) -> IndexSet<Scalar> {
        let names = self.program.module.finder.tree.exprs.values().filter_map(|each| match &each.kind {
            ExprKind::Attribute { name, .. } if name.text.len() > 4 => Scalar::named(&name.text),
            _ => None,
        });
        names
            .filter(|of| ![F8, F4, I8].contains(of))
            .collect::<IndexSet<_>>()
            .into_iter()
            .take(MAX_NAMED)
            .collect()
    }

    fn guess_arrays(&mut self, how: &Decoration, is_wrapped: bool) -> Result<(), Refusal> {
        let clues = self.clues(how);
        let typed = |array: &dyn Fn(usize) -> Scalar| -> Vec<Type> {
            let element = |at, rank| if rank > 0 { array(at) } else { F8 };
            clues
                .iter()
                .enumerate()
                .map(|(at, &(rank, told))| Type::of_rank(told.unwrap_or(element(at, rank)), rank))
                .collect()
        };
        let stored = self.stored(how, typed(&|_| F4));
        let first = clues.iter().position(|&(rank, told)| rank > 0 && told.is_none());
        let mut candidates = Vec::new();
        for (rank, [lead, written, other]) in ARRAY_GUESSES.into_iter().enumerate() {
            let pick = |at: usize| {
                if Some(at) == first {
                    lead
                } else if stored[at].is_some() {
                    written
                } else {
                    other
                }
            };
            candidates.push((typed(&pick), rank < 4));
            // An array that only receives counts or flags is as likely to be made for them.
            let natural = |at: usize| stored[at].filter(|of| of.is_integer() && Some(at) != first);
            candidates.push((typed(&|at| natural(at).unwrap_or(pick(at))), rank < 2));
        }
        for element in self.named_elements() {
            candidates.push((typed(&|_| element), true));
            candidates.push((typed(&|at| if Some(at) == first { element } else { F8 }), false));
        }
        if how.layout.is_none() && self.program.usage(self.def, false).takes_any_rank {
            let mut matrices = typed(&|_| F8);
            for (of, stored) in matrices.iter_mut().zip(&stored) {
                if let (Type::Array { rank: rank @ 1, .. }, None) = (of, stored) {
                    *rank = 2;
                }
            }
            candidates.push((matrices, true));
        }
        // A library's wrapper makes signatures from whatever arrays it is given.
        if is_wrapped {
            candidates.push((typed(&|_| I4), false));
        }
        if self.is_inner() {
            candidates.truncate(1);
        }
        let defaults = &self.program.module.finder.defs[self.def].defaults;
        if let Some((mut parameters, is_likely)) = candidates.first().cloned() {
            let pairs = parameters.iter_mut().zip(defaults);
            pairs.filter(|(_, default)| **default == Some(Known::None)).for_each(|(of, _)| *of = Type::None);
            candidates.insert(1, (parameters, is_likely));
        }
        let free: Vec<_> = (0..clues.len()).filter(|&at| clues[at] == (0, None)).collect();
        let outcomes =
            candidates.into_iter().map(|(types, is_likely)| self.mix(how, &types, &free, is_likely));
        any_success(outcomes.collect())
    }

    /// Whether these integer parameters are only ever used as floats.
    fn are_loose(&mut self, how: &Decoration, signature: Signature, integers: &[usize]) -> bool {
        let request = self.request(how, signature);
        self.program.instantiate(&request).is_ok_and(|id| {
            let instances = &self.program.instances;
            integers.iter().all(|&at| effects::becomes_float(instances, id, instances[id].parameters[at][0]))
        })
    }

    /// What is stored into each parameter.
    fn stored(&mut self, how: &Decoration, parameters: Vec<Type>) -> Vec<Option<Scalar>> {
        let request = self.request(how, Signature { parameters, result: None });
        let Ok(id) = self.program.instantiate(&request) else { return vec![None; request.parameters.len()] };
        let stores = Stores::of(&self.program.instances, id);
        self.program.instances[id]
            .parameters
            .iter()
            .map(|vars| stores.through.get(vars.first()?).copied())
            .collect()
    }

    /// Adds entries until the `free` parameters may each be an integer or a float.
    fn mix(
        &mut self,
        how: &Decoration,
        types: &[Type],
        free: &[usize],
        is_likely: bool,
    ) -> Result<(), Refusal> {
        let free: Vec<_> = free.iter().copied().filter(|&at| types[at] != Type::None).collect();
        let mixtures: Vec<Vec<usize>> = match free.len() {
            count @ ..=MAX_MIXED => (0..1 << count)
                .map(|bits| (0..count).filter(|it| bits >> it & 1 == 1).map(|it| free[it]).collect())
                .collect(),
            _ => vec![Vec::new(), free.clone()],
        };
        let with_integers = |integers: &[usize]| {
            let mut parameters = types.to_vec();
            integers.iter().for_each(|&at| parameters[at] = Type::Number(I8));
            Signature { parameters, result: None }
        };
        let alone: Vec<_> =
            free.iter().copied().filter(|&at| self.are_loose(how, with_integers(&[at]), &[at])).collect();
        let is_loose_alone = |at: &usize| alone.contains(at);
        let mut outcomes = Vec::new();
        for integers in mixtures {
            let wanted = self.request(how, with_integers(&integers));
            // Beside arrays, a number that could as well be a float is rarely an integer with others.
            let is_unlikely = self.entries.iter().filter(|it| it.request.mode == wanted.mode).count()
                >= MAX_GUESSES
                || (types.iter().any(|of| of.rank() > 0)
                    && integers.len() > 1
                    && integers.iter().all(is_loose_alone));
            if is_unlikely || self.entries.iter().any(|entry| entry.serves(&wanted)) {
                outcomes.push(Ok(()));
                continue;
            }
            let before = self.entries.len();
            let is_likely = is_likely && !integers.iter().any(is_loose_alone);
            outcomes.push(self.add(how, with_integers(&integers), is_likely));
            let mut loose = Vec::new();
            for &at in free.iter().filter(|at| !integers.contains(at)) {
                loose.push(at);
                let is_loose = self.are_loose(how, with_integers(&[&integers[..], &loose].concat()), &loose);
                loose.truncate(loose.len() - usize::from(!is_loose));
            }
            let added = self.entries[before..].iter_mut().filter(|entry| entry.request.mode.guess == F8);
            added.for_each(|entry| entry.takes_integer.clone_from(&loose));
        }
        any_success(outcomes)
    }
}

impl Entry {
    fn serves(&self, wanted: &Request) -> bool {
        let mut pairs = self.request.parameters.iter().zip(&wanted.parameters).enumerate();
        (self.request.mode, &self.request.result) == (wanted.mode, &wanted.result)
            && pairs.all(|(at, (ours, theirs))| {
                ours == theirs || (self.takes_integer.contains(&at) && *theirs != Type::None)
            })
    }
}
