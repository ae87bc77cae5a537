//! Reading logs line by line, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::model::limits;

/// A line's number, and its text unless it is too long.
pub type Line = (u64, Option<Vec<u8>>);

/// The text of `input`, unpacked if it is gzip or xz, and decoded as its byte order mark says.
pub fn opened(input: impl Read + 'static) -> io::Result<impl BufRead> {
    const GZIP: [u8; 2] = [0x1F, 0x8B];
    const XZ: &[u8] = b"\xFD7zXZ\0";
    let mut input = BufReader::new(input);
    let unpacked: Box<dyn Read> = match input.fill_buf()? {
        start if start.starts_with(&GZIP) => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        start if start.starts_with(XZ) => Box::new(lzma_rust2::XzReader::new(input, true)),
        _ => Box::new(input),
    };
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked);
    Ok(BufReader::with_capacity(256 << 10, decoded))
}

/// Text has a stray control character or a byte of another encoding here and there. Packed data is full of both.
pub fn is_binary(sample: &[Line]) -> bool {
    let lines = || sample.iter().filter_map(|(_, text)| text.as_deref());
    let is_control = |byte: &&u8| **byte < b' ' && !b"\t\r\x1b".contains(byte);
    // A hole of NULs that a crash has left counts as one.
    let runs = lines().flat_map(|line| line.chunk_by(|a, b| *a == 0 && *b == 0));
    let controls = runs.map(|run| &run[0]).filter(is_control).count();
    let invalid: usize = lines().flat_map(<[u8]>::utf8_chunks).map(|chunk| chunk.invalid().len()).sum();
    let length: usize = lines().map(<[u8]>::len).sum();
    controls * 32 > length || (controls > 0 && invalid * 4 > length)
}

/// The lines that are not blank, without their endings.
pub fn lines(mut input: impl BufRead) -> impl Iterator<Item = io::Result<Line>> {
    let mut number = 0;
    let mut next = move || loop {
        let mut text = Vec::new();
        if input.by_ref().take(limits::LOG_LINE as u64 + 1).read_until(b'\n', &mut text)? == 0 {
            return Ok(None);
        }
        number += 1;
        if text.pop_if(|last| *last == b'\n').is_none() && text.len() > limits::LOG_LINE {
            input.skip_until(b'\n')?;
            return Ok(Some((number, None)));
        }
        text.pop_if(|last| *last == b'\r');
        // A crash leaves a hole of NULs in a file that was being appended to, and the next entry follows it.
        // If none follows, one NUL stays, so that the loss is reported.
        text.drain(..text.iter().position(|&byte| byte != 0).unwrap_or(text.len().saturating_sub(1)));
        if !text.trim_ascii().is_empty() {
            return Ok(Some((number, Some(text))));
        }
    };
    std::iter::from_fn(move || next().transpose())
}
