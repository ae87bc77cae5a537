//! One record of the ledger, and its bytes in version 1 of the format.
//!
//! A record is a whole number of little-endian 64-bit words: a head (a mark, the version, the event, the
//! label's length and the count), the time, the key, two words of sizes, the padded label, and a checksum.
//! It is binary so that a hundred thousand of them are summed in a few milliseconds.

use crate::host::clock::Moment;

pub const VERSION: u8 = 1;
const MINUTE: f32 = 60_000.0;
const MARK: u8 = 0xA5;
const WORD: usize = 8;
const BEFORE_LABEL: usize = 5 * WORD;
pub const SHORTEST: usize = BEFORE_LABEL + WORD;
pub const LONGEST: usize = SHORTEST + 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Event {
    #[default]
    Submission,
    /// A query or a cancellation. The key tells one query from another, and is 0 where nothing does.
    /// `minutes` says how long before its time it was entered.
    Query,
    /// The scheduler has taken a submission. The key is the job's id, and the count its array tasks. It adds to no sum.
    Accepted,
    /// That job has ended, and `minutes` corrects what it asked for to what it used.
    Settled,
    /// The next `count` records are those of the tool call that the key stands for. A call counts once.
    Call,
}

/// Nothing is ever changed in place. An entry is taken back by its negative, at the same time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub time: Moment,
    pub event: Event,
    pub count: i32,
    pub key: u64,
    /// Run time, over all the jobs and array tasks that are counted.
    pub minutes: f32,
    pub gpus: f32,
    pub cpus: f32,
    pub nodes: f32,
    /// The program, partition, QOS and account, joined by tabs. No argument or path is ever stored.
    pub label: Vec<u8>,
}

impl Entry {
    pub fn negative(&self) -> Self {
        Self { count: -self.count, minutes: -self.minutes, ..self.clone() }
    }

    /// Dates a query so many milliseconds later.
    pub fn postpone(&mut self, delay: u64) {
        if self.event == Event::Query {
            self.time += delay;
            self.minutes += delay as f32 / MINUTE;
        }
    }

    /// When it was written.
    pub fn entered(&self) -> Moment {
        let ahead = if self.event == Event::Query { self.minutes.abs() * MINUTE } else { 0.0 };
        self.time.saturating_sub(ahead as u64)
    }

    pub fn encode(&self, bytes: &mut Vec<u8>) {
        let (start, label) = (bytes.len(), &self.label[..self.label.len().min(u8::MAX.into())]);
        bytes.extend([MARK, VERSION, self.event as u8, label.len() as u8]);
        bytes.extend(self.count.to_le_bytes());
        bytes.extend([self.time, self.key].map(u64::to_le_bytes).as_flattened());
        bytes.extend([self.minutes, self.gpus, self.cpus, self.nodes].map(f32::to_le_bytes).as_flattened());
        bytes.extend(label);
        bytes.resize(start + BEFORE_LABEL + label.len().next_multiple_of(WORD), 0);
        bytes.extend(checksum(&bytes[start..]).to_le_bytes());
    }

    /// Becomes the record at the start of `bytes` and gives its length, if a sound one is there.
    pub fn decode(&mut self, bytes: &[u8]) -> Option<usize> {
        let &[MARK, VERSION, event, label_length, count @ ..] = bytes.first_chunk::<WORD>()? else {
            return None;
        };
        let length = SHORTEST + usize::from(label_length).next_multiple_of(WORD);
        let (body, sum) = bytes.get(..length)?.split_last_chunk()?;
        if checksum(body) != u64::from_le_bytes(*sum) {
            return None;
        }
        self.event = *[Event::Submission, Event::Query, Event::Accepted, Event::Settled, Event::Call]
            .get(usize::from(event))?;
        self.count = i32::from_le_bytes(count);
        [self.time, self.key] = body[WORD..].as_chunks().0.first_chunk()?.map(u64::from_le_bytes);
        [self.minutes, self.gpus, self.cpus, self.nodes] =
            body[3 * WORD..].as_chunks().0.first_chunk()?.map(f32::from_le_bytes);
        self.label.clear();
        self.label.extend_from_slice(&body[BEFORE_LABEL..][..label_length.into()]);
        Some(length)
    }
}

/// FNV-1a over whole words, with a rotation so that high bits matter too.
fn checksum(bytes: &[u8]) -> u64 {
    let mix = |sum: u64, word: &[u8; WORD]| {
        (sum ^ u64::from_le_bytes(*word)).wrapping_mul(0x100_0000_01B3).rotate_left(23)
    };
    bytes.as_chunks().0.iter().fold(0xCBF2_9CE4_8422_2325, mix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_survives_and_any_flipped_bit_is_noticed() {
        let entry = Entry {
            time: 7,
            event: Event::Settled,
            count: -2,
            key: 9,
            minutes: 1.5,
            gpus: 4.0,
            cpus: 8.0,
            nodes: 2.0,
            label: b"sbatch\tgpu".to_vec(),
        };
        let (mut bytes, mut read) = (Vec::new(), Entry::default());
        entry.encode(&mut bytes);
        assert_eq!((read.decode(&bytes), &read), (Some(bytes.len()), &entry));
        for bit in 0..bytes.len() * 8 {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(read.decode(&damaged), None, "bit {bit}");
        }
    }
}
