//! How a Zarr array is laid out, from the metadata of version 2 or 3.

use serde_json::Value;

use crate::numbers::Dtype;

type Result<T> = std::result::Result<T, String>;

/// What an element is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Number(Dtype),
    /// A 16-bit float.
    Half,
    Truth,
    /// UTF-8 of any length.
    Text,
    /// UTF-8, padded to this many bytes.
    Padded(usize),
    /// UTF-32, padded to this many bytes.
    Wide(usize),
}

/// A step from bytes to bytes.
#[derive(Clone, Copy, Debug)]
pub enum Codec {
    Blosc,
    Zstd,
    Gzip,
    Zlib,
    Checksum,
}

/// Many chunks in one file, with an index of where they lie.
#[derive(Clone, Debug)]
pub struct Shards {
    /// Chunks along each axis.
    pub chunks: [u64; 2],
    pub index_first: bool,
    pub index_codecs: Vec<Codec>,
}

#[derive(Clone, Debug)]
pub struct Format {
    pub shape: Vec<u64>,
    pub element: Element,
    /// The rows and columns of a chunk.
    pub chunk: [u64; 2],
    pub big_endian: bool,
    /// Whether a chunk is stored column by column.
    pub transposed: bool,
    /// In the order of encoding.
    pub codecs: Vec<Codec>,
    pub shards: Option<Shards>,
    /// What a chunk that was not written is full of.
    pub fill: Value,
    /// Whether the keys of chunks start with `c`.
    prefixed: bool,
    separator: String,
}

impl Format {
    pub fn version_2(metadata: &Value) -> Result<Self> {
        let dtype = metadata["dtype"].as_str().ok_or("its type is not supported")?;
        let size = dtype.get(2..).and_then(|size| size.parse::<usize>().ok()).unwrap_or(0);
        let filters = list(&metadata["filters"]).iter().map(|filter| text(&filter["id"]));
        let element = match (dtype.get(1..2), &filters.collect::<Vec<_>>()[..]) {
            (Some("O"), ["vlen-utf8" | "vlen-bytes"]) => Some(Element::Text),
            (_, [filter, ..]) => return Err(unsupported(filter)),
            (Some("b"), _) => Some(Element::Truth),
            (Some("S"), _) => Some(Element::Padded(size)),
            (Some("U"), _) => Some(Element::Wide(size.saturating_mul(4))),
            (letter, _) => number(letter.unwrap_or(""), size),
        };
        let compressor = metadata["compressor"]["id"].as_str();
        Ok(Self {
            shape: lengths(&metadata["shape"])?,
            element: element.ok_or(format!("its type `{dtype}` is not supported"))?,
            chunk: chunk(&metadata["chunks"], metadata)?,
            big_endian: dtype.starts_with('>'),
            transposed: metadata["order"] == "F",
            codecs: compressor.into_iter().map(codec).collect::<Result<_>>()?,
            shards: None,
            fill: metadata["fill_value"].clone(),
            prefixed: false,
            separator: metadata["dimension_separator"].as_str().unwrap_or(".").to_owned(),
        })
    }

    pub fn version_3(metadata: &Value) -> Result<Self> {
        let (dtype, settings) = named(&metadata["data_type"]);
        let size = settings["length_bytes"].as_u64().unwrap_or(0) as usize;
        let bits = dtype.trim_start_matches(char::is_alphabetic).parse::<usize>().unwrap_or(0);
        let element = match dtype.trim_end_matches(char::is_numeric) {
            "bool" => Some(Element::Truth),
            "string" | "bytes" | "variable_length_bytes" => Some(Element::Text),
            "null_terminated_bytes" => Some(Element::Padded(size)),
            "fixed_length_utf" => Some(Element::Wide(size)),
            name @ ("int" | "uint" | "float") => number(&name[..1], bits / 8),
            _ => None,
        };
        let (keys, key_settings) = named(&metadata["chunk_key_encoding"]);
        let separator = if keys == "v2" { "." } else { "/" };
        let mut format = Self {
            shape: lengths(&metadata["shape"])?,
            element: element.ok_or(format!("its type `{dtype}` is not supported"))?,
            chunk: chunk(&named(&metadata["chunk_grid"]).1["chunk_shape"], metadata)?,
            big_endian: false,
            transposed: false,
            codecs: Vec::new(),
            shards: None,
            fill: metadata["fill_value"].clone(),
            prefixed: keys != "v2",
            separator: key_settings["separator"].as_str().unwrap_or(separator).to_owned(),
        };
        if let Some(transformer) = list(&metadata["storage_transformers"]).first() {
            return Err(unsupported(named(transformer).0));
        }
        let mut steps = list(&metadata["codecs"]);
        if let [only] = steps
            && let ("sharding_indexed", sharding) = named(only)
        {
            format.shard(sharding, chunk(&sharding["chunk_shape"], metadata)?)?;
            steps = list(&sharding["codecs"]);
        }
        for step in steps {
            match named(step) {
                ("transpose", settings) => format.transposed ^= settings["order"][0] == 1,
                ("bytes", settings) => format.big_endian = settings["endian"] == "big",
                ("vlen-utf8" | "vlen-bytes", _) => {}
                (name, _) => format.codecs.push(codec(name)?),
            }
        }
        Ok(format)
    }

    /// Turns what were the chunks into shards of these smaller chunks.
    fn shard(&mut self, settings: &Value, inner: [u64; 2]) -> Result<()> {
        if (0..2).any(|axis| !self.chunk[axis].is_multiple_of(inner[axis])) {
            return Err("its chunks do not divide its shards".to_owned());
        }
        let steps = list(&settings["index_codecs"]).iter().map(named);
        let steps =
            steps.filter(|(name, settings)| *name != "bytes" || settings["endian"] == "big");
        self.shards = Some(Shards {
            chunks: [0, 1].map(|axis| self.chunk[axis] / inner[axis]),
            index_first: settings["index_location"] == "start",
            index_codecs: steps.map(|(name, _)| codec(name)).collect::<Result<_>>()?,
        });
        self.chunk = inner;
        Ok(())
    }

    /// The name of the file at a position in the grid of chunks, or of shards.
    pub fn key(&self, position: [u64; 2]) -> String {
        let rank = self.shape.len().max(usize::from(!self.prefixed));
        let numbers = position.iter().take(rank).map(u64::to_string);
        let parts: Vec<_> =
            self.prefixed.then(|| "c".to_owned()).into_iter().chain(numbers).collect();
        parts.join(&self.separator)
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The name and the settings of a codec, a type or the like.
fn named(value: &Value) -> (&str, &Value) {
    (value.as_str().unwrap_or_else(|| text(&value["name"])), &value["configuration"])
}

fn lengths(value: &Value) -> Result<Vec<u64>> {
    let lengths = value.as_array().and_then(|all| all.iter().map(Value::as_u64).collect());
    lengths.ok_or_else(|| "its shape or its chunks are not a list of lengths".to_owned())
}

fn chunk(value: &Value, metadata: &Value) -> Result<[u64; 2]> {
    let (chunk, shape) = (lengths(value)?, lengths(&metadata["shape"])?);
    let fits = chunk.len() == shape.len() && (!chunk.contains(&0) || shape.contains(&0));
    match shape.len() {
        3.. => Err("it has more than two dimensions".to_owned()),
        _ if !fits => Err("its chunks do not fit its shape".to_owned()),
        _ => Ok([0, 1].map(|axis| chunk.get(axis).map_or(1, |&length| length.max(1)))),
    }
}

fn number(letter: &str, size: usize) -> Option<Element> {
    match letter {
        "f" if size == 2 => Some(Element::Half),
        "f" => Dtype::float(size).map(Element::Number),
        "i" | "u" => Dtype::integer(size, letter == "i").map(Element::Number),
        _ => None,
    }
}

fn codec(name: &str) -> Result<Codec> {
    Ok(match name.trim_start_matches("numcodecs.") {
        "blosc" => Codec::Blosc,
        "zstd" => Codec::Zstd,
        "gzip" => Codec::Gzip,
        "zlib" => Codec::Zlib,
        "crc32c" => Codec::Checksum,
        _ => return Err(unsupported(name)),
    })
}

fn unsupported(codec: &str) -> String {
    format!("its codec `{codec}` is not supported; write the store with anndata's defaults")
}
