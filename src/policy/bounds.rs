//! The numbers in a limit or a budget, and how an exception's `set` changes them.

use serde::Deserialize;

use super::schema::{Budget, Limit};
use super::values::{Size, Time};
use crate::model::job::{show_megabytes, show_minutes};

/// One key of a limit or a budget, with its value.
#[derive(Clone, Debug)]
pub struct Bound {
    pub key: &'static str,
    /// In the unit of its kind, so that two bounds with one key compare.
    pub amount: f64,
    pub value: toml_edit::Value,
}

impl Bound {
    /// Whether it lets fewer requests through than `other`, which has the same key.
    pub fn is_tighter_than(&self, other: &Self) -> bool {
        if self.key.starts_with("min_") { self.amount > other.amount } else { self.amount < other.amount }
    }

    pub fn shown(&self) -> String {
        self.value.as_str().map_or_else(|| self.amount.to_string(), str::to_owned)
    }
}

trait Quantity {
    fn bound(&self, key: &'static str) -> Bound;
}

impl Quantity for u64 {
    fn bound(&self, key: &'static str) -> Bound {
        Bound { key, amount: *self as f64, value: i64::try_from(*self).unwrap_or(i64::MAX).into() }
    }
}

impl Quantity for f64 {
    fn bound(&self, key: &'static str) -> Bound {
        Bound { key, amount: *self, value: (*self).into() }
    }
}

impl Quantity for Time {
    fn bound(&self, key: &'static str) -> Bound {
        Bound { key, amount: self.seconds as f64, value: show_minutes(self.seconds / 60).into() }
    }
}

impl Quantity for Size {
    fn bound(&self, key: &'static str) -> Bound {
        Bound { key, amount: self.megabytes as f64, value: show_megabytes(self.megabytes).into() }
    }
}

/// A limit or a budget.
pub trait Bounded: Clone {
    /// The check that enforces it.
    const RULE: &str;
    fn id(&self) -> Option<&str>;
    fn numbers(&self) -> Bounds;
    /// The same with the values of `set`. A key that it does not have stays absent.
    fn with(&self, set: &Bounds) -> Self;
}

/// Each key is listed once here, so that none can be left out of one of the things that are done to all.
macro_rules! bounds {
    (limit { $($l:ident: $lt:ty),* } both { $b:ident: $bt:ty } budget { $($u:ident: $ut:ty),* }) => {
        bounds!(@set $($l: $lt,)* $b: $bt, $($u: $ut,)*);
        bounds!(@of Limit, "jobs.limit", $($l)* $b);
        bounds!(@of Budget, "jobs.budget", $b $($u)*);
    };
    (@set $($key:ident: $kind:ty,)*) => {
        /// Values for some keys of a limit or a budget.
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Bounds {
            $(pub $key: Option<$kind>,)*
        }

        impl Bounds {
            pub fn each(&self) -> Vec<Bound> {
                [$(self.$key.as_ref().map(|value| value.bound(stringify!($key))),)*].into_iter().flatten().collect()
            }

            /// Takes each value of `other` that this one lacks, and each for which `replaces(own, other)`.
            pub fn merge(&mut self, other: &Self, replaces: fn(&Bound, &Bound) -> bool) {
                $(if let Some(new) = &other.$key {
                    let key = stringify!($key);
                    if self.$key.as_ref().is_none_or(|own| replaces(&own.bound(key), &new.bound(key))) {
                        self.$key.clone_from(&other.$key);
                    }
                })*
            }
        }
    };
    (@of $table:ty, $rule:literal, $($key:ident)*) => {
        impl Bounded for $table {
            const RULE: &str = $rule;

            fn id(&self) -> Option<&str> {
                self.id.as_deref()
            }

            fn numbers(&self) -> Bounds {
                let mut numbers = Bounds::default();
                $(numbers.$key.clone_from(&self.$key);)*
                numbers
            }

            fn with(&self, set: &Bounds) -> Self {
                let mut changed = self.clone();
                $(if self.$key.is_some() && set.$key.is_some() {
                    changed.$key.clone_from(&set.$key);
                })*
                changed
            }
        }
    };
}

bounds! {
    limit {
        max_time: Time, max_nodes: u64, min_nodes: u64, max_cpus: u64, min_cpus: u64, max_gpus: u64, min_gpus: u64,
        max_cpus_per_gpu: u64, min_cpus_per_gpu: u64, max_mem_per_node: Size, max_mem: Size,
        max_array_tasks: u64, min_array_task_time: Time
    }
    both { max_submissions: u64 }
    budget { max_queries: u64, max_gpu_hours: f64, max_cpu_hours: f64, max_node_hours: f64 }
}

impl Bounds {
    pub fn get(&self, key: &str) -> Option<Bound> {
        self.each().into_iter().find(|bound| bound.key == key)
    }

    /// Such as `max_time = 72h, max_nodes = 4`.
    pub fn shown(&self) -> String {
        Vec::from_iter(self.each().iter().map(|bound| format!("{} = {}", bound.key, bound.shown())))
            .join(", ")
    }
}
