#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| stanchion::fuzz::policy(text));
