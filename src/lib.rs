//! x
mod analysis; mod call; mod effect; mod grammar; mod inline; mod job; mod limits; mod machine; mod path; mod programs; mod scheduler; mod secrets; mod shell; mod text; mod wildcard;
