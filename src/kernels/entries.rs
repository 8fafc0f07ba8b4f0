//! Chooses the signatures that get native code: those that are written, or else likely ones.

use super::effects::{self, Stores};
use super::ir::*;
use super::known::{Decoration, DefId, Form, Known, core_ranks};
use super::lower::{MAX_RANK, Program, Refusal, Request};
use super::types::Scalar::{self, *};
use super::types::{Signature, Type};

/// `OPH_MAX_OPERANDS` in the runtime.
const MAX_OPERANDS: usize = 32;
/// Up to this many numbers of unknown type are tried in every mixture of integers and floats.
const MAX_MIXED: usize = 4;
const MAX_GUESSES: usize = 16;

/// The element types that are tried for the first array, those that are written, and the others.
const ARRAY_GUESSES: [[Scalar; 3]; 5] =
    [[F8, F8, F8], [F4, F4, F4], [I8, I8, I8], [F4, F4, F8], [I8, F8, F8]];

/// One way into a function's native code.
pub struct Entry {
    pub request: Request,
    pub instance: InstanceId,
    /// The instance for arrays whose last axis has unit steps, if loops make a second copy worthwhile.
    pub tuned: Option<InstanceId>,
    pub is_fastmath: bool,
    /// The `float64` parameters that may be given an integer.
    pub takes_integer: Vec<usize>,
}

pub struct Chooser<'p, 'a> {
    pub program: &'p mut Program<'a>,
    pub def: DefId,
    pub entries: Vec<Entry>,
}

impl Chooser<'_, '_> {
    /// Adds the entries for one use of a decorator. Fails if a written signature, or every guess, does.
    pub fn choose(&mut self, how: &Decoration) -> Result<(), Refusal> {
        let usage = self.program.usage(self.def);
        let node = self.program.finder.defs[self.def].node;
        let takes_arrays = node.parameters.iter().any(|each| usage.hint(&each.name.text).rank > 0);
        let forms = match how.form {
            Form::Wrapped if !usage.returns_value => vec![Form::Gufunc],
            Form::Wrapped if takes_arrays => vec![Form::Jit],
            Form::Wrapped => vec![Form::Ufunc, Form::Jit],
            known => vec![known],
        };
        let outcomes = forms.into_iter().map(|form| {
            let how = &Decoration { form, ..how.clone() };
            let written: Vec<_> =
                how.signatures.iter().map(|each| self.add(how, each.clone(), true)).collect();
            match form {
                _ if !written.is_empty() => written.into_iter().collect(),
                Form::Ufunc => self.guess_elementwise(how),
                _ => self.guess(how),
            }
        });
        any_success(outcomes.collect())
    }

    fn request(&self, how: &Decoration, Signature { parameters, result }: Signature) -> Request {
        let is_strict = how.form == Form::Jit && !how.is_lenient;
        let mode = Mode {
            is_strict,
            is_checked: how.is_checked,
            is_parallel: how.is_parallel,
            is_elementwise: how.form == Form::Ufunc,
            guess: F8,
        };
        let result = if how.form == Form::Gufunc { Some(Type::None) } else { result };
        Request { def: self.def, parameters, result, mode }
    }

    fn add(&mut self, how: &Decoration, signature: Signature, is_likely: bool) -> Result<(), Refusal> {
        let mut request = self.request(how, signature);
        let first = self.add_request(how, &request, is_likely);
        if first.as_ref().is_ok_and(|&id| !self.program.instances[id].uses_guess) {
            return Ok(());
        }
        request.mode.guess = I8;
        any_success(vec![first, self.add_request(how, &request, is_likely)])
    }

    fn add_request(
        &mut self,
        how: &Decoration,
        request: &Request,
        is_likely: bool,
    ) -> Result<InstanceId, Refusal> {
        let (instance, is_elementwise) = (self.program.instantiate(request)?, how.form == Form::Ufunc);
        self.check(request, instance, is_elementwise)?;
        let result = &self.program.instances[instance].result;
        let is_same = |it: &Entry| {
            (&it.request.parameters, it.request.mode) == (&request.parameters, request.mode)
                && self.program.instances[it.instance].result == *result
        };
        if self.entries.iter().any(is_same) {
            return Ok(instance);
        }
        let mut reached = Default::default();
        effects::reach(&self.program.instances, instance, &mut reached);
        let mut all = reached.iter().flat_map(|&id| flatten(&self.program.instances[id].body));
        let is_worthwhile = is_likely && !is_elementwise && all.any(|each| matches!(each, Stmt::For { .. }));
        let parameters = request.parameters.iter().map(Type::with_unit_steps).collect();
        let tuned =
            is_worthwhile.then(|| self.program.instantiate(&Request { parameters, ..request.clone() }).ok());
        let (request, tuned, is_fastmath) = (request.clone(), tuned.flatten(), how.is_fastmath);
        self.entries.push(Entry { request, instance, tuned, is_fastmath, takes_integer: vec![] });
        Ok(instance)
    }

    fn check(&self, request: &Request, id: InstanceId, is_elementwise: bool) -> Result<(), Refusal> {
        fn can_cross(of: &Type) -> bool {
            match of {
                Type::Tuple(items) => items.iter().all(can_cross) && of.operands().len() < MAX_OPERANDS,
                Type::Number(_) | Type::Array { .. } | Type::None => of.rank() <= MAX_RANK,
                _ => false,
            }
        }
        let result = &self.program.instances[id].result;
        let reason = if !can_cross(result) || !can_cross(&Type::Tuple(request.parameters.clone())) {
            "its arguments or its result have no native form"
        } else if is_elementwise
            && !request.parameters.iter().chain([result]).all(|it| matches!(it, Type::Number(_)))
        {
            "a ufunc must take numbers and return one"
        } else if Stores::of(&self.program.instances, id).into_captured {
            "it writes to an array that is not an argument"
        } else {
            return Ok(());
        };
        Err(Refusal { span: self.program.finder.defs[self.def].node.name.span, reason: reason.into() })
    }

    /// The rank of each parameter, and its element type if anything tells it.
    fn clues(&mut self, how: &Decoration) -> Vec<(usize, Option<Scalar>)> {
        let (usage, def) = (self.program.usage(self.def), &self.program.finder.defs[self.def]);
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
            let is_flag = matches!(def.defaults[at], Some(Known::Bool(_)));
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

    fn guess(&mut self, how: &Decoration) -> Result<(), Refusal> {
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
        let defaults = &self.program.finder.defs[self.def].defaults;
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

/// The first refusal, unless something succeeded.
fn any_success<T>(outcomes: Vec<Result<T, Refusal>>) -> Result<(), Refusal> {
    outcomes.into_iter().map(|outcome| outcome.map(drop)).rev().reduce(Result::or).unwrap_or(Ok(()))
}
