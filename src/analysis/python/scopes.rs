//! Where names live: modules, calls, classes and instances are all scopes, and their names are in one map.

use super::syntax::Name;
use super::value::{Arguments, Value};
use super::{Python, library};
use crate::analysis::engine::{Scoped, cost};

pub(super) type ScopeId = u32;

/// How many classes are searched for one attribute.
const MOST_BASES: usize = 32;

#[derive(Default)]
pub(super) struct Scope {
    pub kind: Kind,
    /// The scope whose names code in this one sees too.
    pub parent: Option<ScopeId>,
    /// The classes whose attributes this one has too.
    pub bases: Vec<ScopeId>,
    /// The names that `global` and `nonlocal` have moved to another scope.
    pub moved: Vec<(Name, ScopeId)>,
    /// The names that a call has bound, which end with it unless a function defined in it may outlive it.
    pub locals: Vec<Name>,
    pub is_captured: bool,
    /// The parameters that still name the list or dictionary that the caller gave, each with that value.
    pub shared: Vec<(Name, Value)>,
    /// What a dataclass takes as arguments, in order.
    pub fields: Vec<Name>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Module,
    Call,
    Class,
    /// An instance, or what `super()` gives for one. Its methods are bound to this object.
    Instance(ScopeId),
}

impl Python<'_, '_> {
    pub(super) fn new_scope(&mut self, scope: Scope) -> ScopeId {
        self.analysis.spend(cost::WORD);
        self.scopes.push(scope);
        (self.scopes.len() - 1) as ScopeId
    }

    /// An object with no attributes but those of `bases`.
    pub(super) fn new_instance(&mut self, bases: Vec<ScopeId>) -> ScopeId {
        self.memory.spoil();
        self.new_scope(Scope {
            kind: Kind::Instance(self.scopes.len() as ScopeId),
            bases,
            ..Scope::default()
        })
    }

    pub(super) fn scope_at(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.scopes[id as usize]
    }

    /// Runs `body` with `scope` as the place where it binds names.
    pub(super) fn in_scope<T: Default>(&mut self, scope: ScopeId, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = self.nested(body);
        self.scope = outer;
        result
    }

    /// The scope in hand, then each whose names it sees. A method does not see its class's.
    pub(super) fn visible_scopes(&self) -> impl Iterator<Item = ScopeId> {
        let all = std::iter::successors(Some(self.scope), |&id| self.scopes[id as usize].parent);
        all.filter(|&id| id == self.scope || self.scopes[id as usize].kind != Kind::Class)
    }

    /// What `name` holds in `scope` itself.
    pub(super) fn read(&mut self, scope: ScopeId, name: &str) -> Option<Value> {
        let value = self.state.names.get((scope, name));
        self.memory.note_reading(scope, name, value);
        value.cloned()
    }

    pub(super) fn look_up(&mut self, name: &str) -> Value {
        let holder = self.visible_scopes().find(|&scope| self.state.names.get((scope, name)).is_some());
        let scope = holder.or_else(|| self.visible_scopes().last()).unwrap_or(self.scope);
        let value = self.read(scope, name).unwrap_or_else(|| library::resolve(name));
        self.listings_seen += u64::from(value.is_listed());
        value
    }

    pub(super) fn bind(&mut self, name: &Name, value: Value) {
        let moved = self.scopes[self.scope as usize].moved.iter().find(|(own, _)| own == name);
        let scope = moved.map_or(self.scope, |(_, scope)| *scope);
        self.scope_at(scope).shared.retain(|(own, _)| own != name);
        self.bind_in(scope, name, value);
    }

    /// Changes what `name` holds wherever it is bound, as a method that changes a list does.
    pub(super) fn rebind(&mut self, name: &Name, value: Value) {
        let scope = self.visible_scopes().find(|&scope| self.state.names.get((scope, name)).is_some());
        self.bind_in(scope.unwrap_or(self.scope), name, value);
    }

    pub(super) fn bind_in(&mut self, scope: ScopeId, name: &Name, value: Value) {
        if let Value::Text(text) = &value {
            self.analysis.report.secrets.note(name, text);
        }
        if self.scope_at(scope).kind == Kind::Call && self.state.names.get((scope, name)).is_none() {
            self.scope_at(scope).locals.push(name.clone());
        }
        self.analysis.spend(cost::WORD);
        self.memory.note_writing(scope);
        self.state.names.insert((scope, name), value);
    }

    pub(super) fn move_names(&mut self, names: &[Name], is_global: bool) {
        for name in names {
            let mut outer = Vec::from_iter(self.visible_scopes().skip(1)).into_iter();
            let holds = |&scope: &ScopeId| self.state.names.get((scope, name)).is_some();
            let scope = if is_global { outer.next_back() } else { outer.find(holds) };
            self.analysis.spend(self.scopes[self.scope as usize].moved.len());
            self.scopes[self.scope as usize].moved.extend(scope.map(|scope| (name.clone(), scope)));
        }
    }

    /// An attribute of a module, a class or an instance. A method comes bound, and a property is called.
    pub(super) fn attribute_of(&mut self, object: ScopeId, name: &str) -> Option<Value> {
        let mut order = vec![object];
        let (owner, value) = (0..MOST_BASES).find_map(|at| {
            let scope = *order.get(at)?;
            order.extend(&self.scopes[scope as usize].bases);
            Some((scope, self.read(scope, name)?))
        })?;
        let receiver =
            if let Kind::Instance(receiver) = self.scope_at(object).kind { receiver } else { object };
        let is_of_class = self.scope_at(owner).kind == Kind::Class;
        Some(match &value {
            Value::Bound(bound) if bound.0 == library::resolve("property") => {
                self.call_value(bound.1.positional.first()?, &Arguments::of([Value::Object(receiver)]))
            }
            Value::Function(method) if is_of_class => {
                match method.definition.parameters.first().map(|first| &*first.name) {
                    Some("cls") => Value::bound(value, Arguments::of([Value::Object(owner)])),
                    Some("self") if self.scope_at(object).kind != Kind::Class => {
                        Value::bound(value, Arguments::of([Value::Object(receiver)]))
                    }
                    _ => value,
                }
            }
            _ => value,
        })
    }
}
