//! Reads the summary of a package off the trees of its modules.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::annotations::{self, Trees, plain_name};
use super::names::{ModuleId, Name, Scope};
use super::package::{Merged, Part};
use super::summary::{Class, Declared, Member};
use super::{ClassId, Container, Hint, Summary};
use crate::ir::primitives::Meaning;
use crate::ir::{FuncId, FunctionKind};
use crate::syntax::tree::{self, ClassDef, ExprId, ExprKind, FunctionDef, Literal, Stmt, StmtKind};

/// A deeper hierarchy is cut, which keeps every walk up it short.
const DEEPEST_HIERARCHY: usize = 32;

impl Summary {
    pub fn of(parts: &[Part], profile: Option<&crate::profile::Profile>) -> Self {
        let mut summary = Summary { merged: Merged::of(parts), ..Summary::default() };
        let modules: Vec<ModuleId> =
            summary.merged.ranges.iter().map(|range| FuncId::new(range.start)).collect();
        let trees: Trees = modules.iter().zip(parts).map(|(&module, part)| (module, part.tree)).collect();
        let mut definitions = Vec::new();
        // Each step needs the one before it from every module.
        for (&module, part) in modules.iter().zip(parts) {
            Reader::new(&mut summary, &trees, module, part).name_definitions(&mut definitions);
        }
        for (&module, part) in modules.iter().zip(parts) {
            let mut reader = Reader::new(&mut summary, &trees, module, part);
            let own = definitions.iter().filter(|(owner, ..)| *owner == module);
            own.for_each(|&(_, class, definition)| reader.read_header(class, definition));
        }
        summary.count_descendants();
        for (&module, part) in modules.iter().zip(parts) {
            let mut reader = Reader::new(&mut summary, &trees, module, part);
            reader.read_body(&part.tree.body, module, None);
            reader.note_familiar_classes();
        }
        super::layouts::predict(&mut summary);
        if let Some(profile) = profile {
            summary.observed = super::observed::read(&summary, parts, profile);
        }
        summary
    }

    fn count_descendants(&mut self) {
        for id in self.classes.keys() {
            if self.lineage(id).nth(DEEPEST_HIERARCHY).is_some() {
                (self.classes[id].base, self.classes[id].has_custom_storage) = (None, true);
            }
        }
        for id in self.classes.keys() {
            for base in self.lineage(id).skip(1).collect::<Vec<_>>() {
                self.classes[base].descendants += 1;
                self.classes[base].is_mixed_in |= self.classes[id].has_outside_base;
            }
        }
    }
}

/// Visits the statements of one scope, those inside compound statements too.
fn each_statement<'a>(body: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for statement in body {
        visit(statement);
        let nested: Vec<&[Stmt]> = match &statement.kind {
            StmtKind::For { body, orelse, .. } | StmtKind::While { body, orelse, .. } => vec![body, orelse],
            StmtKind::If { clauses, orelse } => {
                clauses.iter().map(|clause| &clause.body[..]).chain([&orelse[..]]).collect()
            }
            StmtKind::With { body, .. } => vec![body],
            StmtKind::Match { cases, .. } => cases.iter().map(|case| &case.body[..]).collect(),
            StmtKind::Try(parts) => {
                let handlers = parts.handlers.iter().map(|handler| &handler.body[..]);
                [&parts.body[..], &parts.orelse, &parts.finally].into_iter().chain(handlers).collect()
            }
            _ => continue,
        };
        nested.into_iter().for_each(|body| each_statement(body, visit));
    }
}

struct Reader<'a, 's> {
    summary: &'s mut Summary,
    trees: &'s Trees<'a>,
    module: ModuleId,
    part: &'s Part<'a>,
    tree: &'a tree::Module,
    /// A definition may lower to several functions; the one that has its name is its body.
    ids: FxHashMap<(u32, &'a str), FuncId>,
}

impl<'a, 's> Reader<'a, 's> {
    fn new(summary: &'s mut Summary, trees: &'s Trees<'a>, module: ModuleId, part: &'s Part<'a>) -> Self {
        let bodies =
            part.module.functions.iter().filter(|(_, function)| function.kind != FunctionKind::Module);
        let ids = bodies
            .map(|(id, it)| ((it.span.start, it.name.as_str()), FuncId::new(module.index() + id.index())));
        Reader { summary, trees, module, part, tree: part.tree, ids: ids.collect() }
    }

    fn hint(&self, annotation: ExprId) -> Hint {
        annotations::read(self.summary, self.trees, self.module, annotation)
    }

    fn scope(&mut self) -> &mut Scope {
        self.summary.names.scopes.entry(self.module).or_default()
    }

    /// [`Self::head`], with the name that it had before any `import ... as`.
    fn original(&self, expr: ExprId) -> &str {
        let name = self.head(expr);
        let imported = self.summary.names.scopes[&self.module].imports.get(name);
        imported.and_then(|dotted| dotted.rsplit('.').next()).unwrap_or(name)
    }

    /// The name of a decorator or a base, with or without arguments.
    fn head(&self, expr: ExprId) -> &'a str {
        match self.tree[expr].kind {
            ExprKind::Call { callee: inner, .. } | ExprKind::Subscript { value: inner, .. } => {
                self.head(inner)
            }
            _ => plain_name(self.tree, expr).unwrap_or_default(),
        }
    }

    /// A keyword argument of a decorator that is `True` or `False`.
    fn option(&self, decorator: ExprId, name: &str) -> Option<bool> {
        let ExprKind::Call { arguments, .. } = &self.tree[decorator].kind else { return None };
        let keyword = arguments
            .keywords
            .iter()
            .find(|keyword| keyword.name.as_ref().is_some_and(|own| own.text == name))?;
        if let ExprKind::Literal(Literal::Bool(value)) = self.tree[keyword.value].kind {
            Some(value)
        } else {
            None
        }
    }

    fn name_definitions(&mut self, definitions: &mut Vec<(ModuleId, ClassId, &'a ClassDef)>) {
        let Part { name, module, .. } = *self.part;
        self.summary.names.modules.insert(name.to_owned(), self.module);
        self.scope().name = name.to_owned();
        for function in module.functions.values() {
            let stores = function.calls().filter(|call| call.primitive.meaning == Meaning::StoreGlobal);
            self.scope().bound.extend(stores.map(|call| function.site_name(call.args[0]).to_owned()));
        }
        let mut namesakes = FxHashMap::default();
        each_statement(&self.tree.body, &mut |statement| match &statement.kind {
            StmtKind::Import { names, .. } => names.iter().for_each(|alias| self.name_import(alias, None)),
            StmtKind::ImportFrom { module, level, names, .. } => {
                let from = self.absolute(module.as_ref().map(|module| module.text.as_str()), *level as usize);
                names.iter().for_each(|alias| self.name_import(alias, Some(&from)));
                if names.iter().all(|alias| alias.name.text == "*") {
                    self.scope().stars.push(from);
                }
            }
            StmtKind::TypeAlias { name, value, .. } => {
                _ = self.scope().aliases.insert(name.text.clone(), *value)
            }
            StmtKind::Assign { targets, value } => self.name_alias(targets[0], *value),
            StmtKind::AnnAssign { target, value: Some(value), .. } => self.name_alias(*target, *value),
            StmtKind::Class(definition) => {
                let class = self.name_class(statement, definition, &mut namesakes, definitions);
                self.scope().classes.insert(definition.name.text.clone(), class);
            }
            _ => {}
        });
    }

    /// The module that `from` names after so many dots.
    fn absolute(&self, module: Option<&str>, level: usize) -> String {
        let mut parts: Vec<&str> = self.part.name.split('.').filter(|_| level > 0).collect();
        parts.truncate((parts.len() + usize::from(self.part.is_package)).saturating_sub(level));
        parts.extend(module);
        parts.join(".")
    }

    fn name_import(&mut self, alias: &tree::Alias, from: Option<&str>) {
        let name = alias.name.text.as_str();
        let first = name.split('.').next().unwrap_or(name);
        let (bound, meaning) = alias.rename.as_ref().map_or((first, first), |rename| (&rename.text, name));
        let meaning = from.map_or_else(|| meaning.to_owned(), |from| format!("{from}.{meaning}"));
        self.scope().imports.insert(bound.to_owned(), meaning);
    }

    fn name_alias(&mut self, target: ExprId, value: ExprId) {
        if let ExprKind::Name(name) = &self.tree[target].kind {
            self.scope().aliases.insert(name.clone(), value);
            if let Some(class) = self.named_tuple(name, value) {
                let id = self.summary.classes.push(class);
                self.scope().classes.insert(name.clone(), id);
            }
        }
    }

    /// The class that a call of `namedtuple` makes, if its fields are written out.
    fn named_tuple(&self, name: &str, value: ExprId) -> Option<Class> {
        let ExprKind::Call { arguments, .. } = &self.tree[value].kind else { return None };
        let &listed = arguments.positional.get(1).filter(|_| self.original(value) == "namedtuple")?;
        let text = |&expr: &ExprId| match &self.tree[expr].kind {
            ExprKind::Literal(Literal::Str(text)) => text.as_str(),
            _ => None,
        };
        let names: Vec<&str> = match &self.tree[listed].kind {
            ExprKind::List(items) | ExprKind::Tuple(items) => {
                items.iter().map(text).collect::<Option<_>>()?
            }
            _ => text(&listed)?.split(',').flat_map(str::split_whitespace).collect(),
        };
        let is_plain = |field: &&str| field.chars().all(|it| it == '_' || it.is_ascii_alphanumeric());
        let is_first = !self.summary.names.scopes[&self.module].classes.contains_key(name);
        (is_first && names.iter().all(is_plain)).then(|| Class {
            name: name.to_owned(),
            label: format!("{}:{name}", self.part.name),
            fields: names.iter().map(|&field| (field.to_owned(), Hint::Unknown)).collect(),
            is_named_tuple: true,
            has_custom_storage: true,
            has_outside_base: true,
            has_bases: true,
            ..Class::default()
        })
    }

    /// Numbers a class, and those inside it.
    fn name_class(
        &mut self,
        statement: &Stmt,
        definition: &'a ClassDef,
        namesakes: &mut FxHashMap<&'a str, u32>,
        definitions: &mut Vec<(ModuleId, ClassId, &'a ClassDef)>,
    ) -> ClassId {
        let name = definition.name.text.as_str();
        let body = self.ids.get(&(statement.span.start, name)).copied();
        let number = *namesakes.entry(name).and_modify(|count| *count += 1).or_insert(1);
        let label = format!(
            "{}:{name}{}",
            self.part.name,
            if number > 1 { format!("#{number}") } else { String::new() }
        );
        let has_bases = !definition.arguments.positional.is_empty();
        let id = self.summary.classes.push(Class {
            name: name.to_owned(),
            label,
            body,
            has_bases,
            ..Class::default()
        });
        self.summary.by_body.extend(body.map(|body| (body, id)));
        definitions.push((self.module, id, definition));
        each_statement(&definition.body, &mut |statement| {
            if let StmtKind::Class(inner) = &statement.kind {
                let class = self.name_class(statement, inner, namesakes, definitions);
                self.summary.classes[id].inner_classes.insert(inner.name.text.clone(), class);
            }
        });
        id
    }

    /// The class of the package that a base of `class` is.
    fn base(&self, class: ClassId, expr: ExprId) -> Option<ClassId> {
        let (names, classes) = (&self.summary.names, &self.summary.classes);
        let own =
            |id: &ClassId| classes[*id].body.is_some_and(|body| self.summary.module_of(body) == self.module);
        let base =
            match (&self.tree[expr].kind, annotations::resolve(self.summary, self.tree, self.module, expr)) {
                (&ExprKind::Subscript { value, .. }, _) => return self.base(class, value),
                // The name is bound again by this class or a later one.
                (ExprKind::Name(name), Some(Name::Class(later))) if later >= class && own(&later) => {
                    let earlier = classes
                        .keys()
                        .take(class.index())
                        .rev()
                        .take_while(own)
                        .find(|&id| classes[id].name == *name);
                    let imported =
                        || names.scopes[&self.module].imports.get(name).map(|dotted| names.dotted(dotted));
                    earlier.or_else(|| if let Name::Class(base) = imported()? { Some(base) } else { None })?
                }
                (_, Some(Name::Class(base))) => base,
                _ => return None,
            };
        self.summary.lineage(base).take(DEEPEST_HIERARCHY + 1).all(|other| other != class).then_some(base)
    }

    /// Reads the bases and the decorators.
    fn read_header(&mut self, id: ClassId, definition: &ClassDef) {
        let bases: Vec<_> =
            definition.arguments.positional.iter().map(|&base| (self.base(id, base), base)).collect();
        let mut class = std::mem::take(&mut self.summary.classes[id]);
        for &(known, base) in &bases {
            let name = self.original(base);
            class.base = class.base.or(known);
            class.is_named_tuple |= name == "NamedTuple";
            class.is_enum |= name == "Enum" && bases.len() == 1;
            class.is_int_enum |= matches!(name, "IntEnum" | "IntFlag");
            class.is_any_enum |= ["Enum", "Flag"].iter().any(|kind| name.ends_with(kind));
            class.has_outside_base |=
                known.is_none() && !matches!(name, "object" | "ABC" | "Generic" | "Protocol");
        }
        class.has_custom_storage = class.has_outside_base;
        class.has_metaclass = definition.arguments.keywords.iter().any(|keyword| {
            keyword.name.as_ref().is_some_and(|name| name.text == "metaclass")
                && self.original(keyword.value) != "ABCMeta"
        });
        for &decorator in &definition.decorators {
            let name = self.original(decorator);
            class.is_dataclass |= name == "dataclass";
            class.has_custom_storage |=
                !matches!(name, "dataclass" | "final" | "total_ordering" | "mypyc_attr" | "trait");
            class.is_frozen |= self.option(decorator, "frozen") == Some(true);
            class.has_slots |= self.option(decorator, "slots") == Some(true);
            class.compares_fields |= name == "dataclass" && self.option(decorator, "eq") != Some(false);
        }
        self.summary.classes[id] = class;
    }

    fn note_familiar_classes(&mut self) {
        let Summary { names, classes, .. } = &*self.summary;
        let imported = names.scopes[&self.module].imports.values().map(|dotted| names.dotted(dotted));
        let imported =
            imported.filter_map(|name| if let Name::Class(class) = name { Some(class) } else { None });
        let is_own =
            |&id: &ClassId| classes[id].body.is_some_and(|body| self.summary.module_of(body) == self.module);
        let roots: Vec<ClassId> =
            classes.keys().filter(is_own).chain(imported).map(|id| self.summary.root(id)).collect();
        self.summary.familiar.extend(roots.into_iter().map(|root| (self.module, root)));
    }

    fn read_body(&mut self, body: &[Stmt], function: FuncId, owner: Option<ClassId>) {
        each_statement(body, &mut |statement| match &statement.kind {
            StmtKind::Function(definition) => _ = self.read_function(statement, definition, None),
            StmtKind::Class(definition) => self.read_class(statement, definition),
            StmtKind::AnnAssign { target, annotation, .. } => match (&self.tree[*target].kind, owner) {
                (ExprKind::Name(name), _) => {
                    let hint = self.hint(*annotation);
                    self.summary.functions[function].variables.push((name.clone(), hint));
                }
                (ExprKind::Attribute { name, .. }, Some(class))
                    if !self.summary.classes[class].is_dataclass =>
                {
                    let hint = self.hint(*annotation);
                    self.summary.classes[class].fields.push((name.text.clone(), hint));
                }
                _ => {}
            },
            _ => {}
        });
    }

    fn read_function(
        &mut self,
        statement: &Stmt,
        definition: &FunctionDef,
        owner: Option<ClassId>,
    ) -> Option<FuncId> {
        let id = *self.ids.get(&(statement.span.start, definition.name.text.as_str()))?;
        let parameters = &definition.parameters;
        let named =
            parameters.positional_only.iter().chain(&parameters.positional).chain(&parameters.keyword_only);
        let variables = named
            .filter_map(|parameter| Some((parameter.name.text.clone(), self.hint(parameter.annotation?))));
        let result = definition.returns.map_or(Hint::Unknown, |returns| self.hint(returns));
        self.summary.functions[id] =
            Declared { variables: variables.collect(), result, owner, given_class: None };
        self.read_body(&definition.body, id, owner);
        Some(id)
    }

    /// Notes what a value that a class body binds means for the layout of its instances.
    fn read_class_value(&mut self, class: ClassId, target: ExprId, value: ExprId) {
        let name = self.head(target).to_owned();
        let text = |&item: &ExprId| match &self.tree[item].kind {
            ExprKind::Literal(Literal::Str(text)) => text.as_str().map(str::to_owned),
            _ => None,
        };
        let is_field = self.original(value) == "field";
        let class = &mut self.summary.classes[class];
        match &self.tree[value].kind {
            ExprKind::Tuple(items) | ExprKind::List(items) if name == "__slots__" => {
                class.slots = items.iter().filter_map(text).collect();
            }
            ExprKind::Tuple(items) if name == "__match_args__" => {
                class.match_args = items.iter().map(text).collect()
            }
            ExprKind::Literal(Literal::Int(_)) => _ = class.values.insert(name, Hint::Int),
            ExprKind::Literal(Literal::Float(_)) => _ = class.values.insert(name, Hint::Float),
            ExprKind::Literal(_) | ExprKind::Tuple(_) | ExprKind::Unary { .. } => {}
            ExprKind::Call { arguments, .. } if is_field => {
                for keyword in &arguments.keywords {
                    let container = match plain_name(self.tree, keyword.value) {
                        Some("list") => Some(Container::List),
                        Some("dict") => Some(Container::Dict),
                        Some("set") => Some(Container::Set),
                        _ => None,
                    };
                    match (keyword.name.as_ref().map(|name| name.text.as_str()), container) {
                        (Some("default_factory"), Some(container)) => {
                            _ = class.factories.insert(name.clone(), Hint::of(container, []))
                        }
                        (Some("default" | "repr" | "compare" | "hash" | "metadata"), _) => {}
                        _ => class.has_field_options = true,
                    }
                }
            }
            _ => class.mutable_values.push(name),
        }
    }

    fn read_class(&mut self, statement: &Stmt, definition: &ClassDef) {
        let body = self.ids.get(&(statement.span.start, definition.name.text.as_str()));
        let class = body.and_then(|body| self.summary.by_body.get(body)).copied();
        each_statement(&definition.body, &mut |statement| {
            match (&statement.kind, class) {
                (StmtKind::Assign { targets, value }, Some(class)) => {
                    self.read_class_value(class, targets[0], *value)
                }
                (&StmtKind::AnnAssign { target, value: Some(value), .. }, Some(class)) => {
                    self.read_class_value(class, target, value)
                }
                _ => {}
            }
            let (name, member) = match &statement.kind {
                StmtKind::Function(method) => {
                    let heads =
                        method.decorators.iter().map(|&decorator| self.original(decorator).to_owned());
                    let wrappers: Vec<String> = heads
                        .filter(|head| !matches!(&head[..], "abstractmethod" | "override" | "final"))
                        .collect();
                    let has = |name: &str| wrappers.iter().any(|wrapper| wrapper == name);
                    let is_unbound =
                        has("staticmethod") || has("classmethod") || method.name.text == "__new__";
                    let Some(id) = self.read_function(statement, method, class.filter(|_| !is_unbound))
                    else {
                        return;
                    };
                    let is_final = |&class: &ClassId| self.summary.classes[class].descendants == 0;
                    self.summary.functions[id].given_class =
                        class.filter(|class| has("classmethod") && is_final(class));
                    if let Some(class) = class.filter(|_| has("setter") && wrappers.len() == 1) {
                        self.summary.classes[class].setters.insert(method.name.text.clone(), id);
                    }
                    let member = match wrappers.len() {
                        _ if has("setter") || has("deleter") => return,
                        0 if !is_unbound => Member::Method(id),
                        1 if has("property") => Member::Property(id),
                        1 if has("staticmethod") => Member::Static(id),
                        1 if has("classmethod") => Member::OfClass(id),
                        _ => Member::Wrapped(id),
                    };
                    (method.name.text.as_str(), member)
                }
                StmtKind::Class(inner) => return self.read_class(statement, inner),
                StmtKind::Assign { targets, .. } => (self.head(targets[0]), Member::Value),
                StmtKind::AnnAssign { target, annotation, value, .. } => {
                    let (field, Some(class)) =
                        ((self.head(*target).to_owned(), self.hint(*annotation)), class)
                    else {
                        return;
                    };
                    let is_shared = self.head(*annotation) == "ClassVar";
                    let class = &mut self.summary.classes[class];
                    if is_shared {
                        class.values.insert(field.0, field.1);
                    } else {
                        class.fields.push(field);
                    }
                    if value.is_none() || ((class.is_dataclass || class.is_named_tuple) && !is_shared) {
                        return;
                    }
                    (self.head(*target), Member::Value)
                }
                _ => return,
            };
            let (name, Some(id)) = (name.to_owned(), class) else { return };
            let class = &mut self.summary.classes[id];
            class.has_custom_storage |=
                matches!(&name[..], "__setattr__" | "__getattribute__" | "__new__" | "__del__");
            class.has_slots |= name == "__slots__";
            if class.members.insert(name.clone(), member).is_none() {
                self.summary.definers.entry(name).or_default().push(id);
            }
        });
    }
}
