//! What the registry has answered. A schema never changes, so it stays until the room is needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::decode::{Lookup, SchemaKey};
use crate::domain::error::Result;

const MOST_ENTRIES: usize = 4096;
/// Counted as schema text.
const MOST_BYTES: usize = 32 << 20;
/// An id that gave no schema, or only a part, may give one later, as when a registry is restored.
const FAILURE_LIFE: Duration = Duration::from_secs(10);

/// Streams that want the same schema at once share one look-up, and its failure.
type Slot = Arc<OnceLock<Result<Answer>>>;

struct Answer {
    lookup: Lookup,
    size: usize,
    at: Instant,
}

impl Answer {
    fn is_schema(&self) -> bool {
        matches!(&self.lookup, Lookup::Found(schema) if schema.missing.is_none())
    }
}

#[derive(Default)]
pub struct Cache(Mutex<HashMap<SchemaKey, Slot>>);

impl Cache {
    pub fn get(&self, key: &SchemaKey) -> Option<Lookup> {
        usable(self.slots().get(key)?).map(|answer| answer.lookup.clone())
    }

    /// `load` gives the outcome and its size. Its error is not kept.
    pub fn get_or_load(
        &self,
        key: &SchemaKey,
        load: impl FnOnce() -> Result<(Lookup, usize)>,
    ) -> Result<Lookup> {
        let slot = {
            let mut slots = self.slots();
            make_room(&mut slots);
            let slot = slots.entry(key.clone()).or_default();
            if slot.get().is_some() && usable(slot).is_none() {
                *slot = Slot::default();
            }
            slot.clone()
        };
        let answer =
            slot.get_or_init(|| load().map(|(lookup, size)| Answer { lookup, size, at: Instant::now() }));
        answer.as_ref().map(|answer| answer.lookup.clone()).map_err(Clone::clone)
    }

    fn slots(&self) -> MutexGuard<'_, HashMap<SchemaKey, Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn usable(slot: &Slot) -> Option<&Answer> {
    slot.get()?.as_ref().ok().filter(|answer| answer.is_schema() || answer.at.elapsed() < FAILURE_LIFE)
}

/// Failures go first, so that stray ids cannot push out real schemas. Streams keep the schema that they are using.
fn make_room(slots: &mut HashMap<SchemaKey, Slot>) {
    let is_full = |slots: &HashMap<SchemaKey, Slot>| {
        let sizes = slots.values().filter_map(|slot| Some(slot.get()?.as_ref().ok()?.size));
        slots.len() >= MOST_ENTRIES || sizes.sum::<usize>() > MOST_BYTES
    };
    if is_full(slots) {
        slots.retain(|_, slot| usable(slot).is_some_and(Answer::is_schema));
        if is_full(slots) {
            slots.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::{Schema, SchemaKind};
    use crate::domain::error::Code;
    use crate::encode::{SchemaId, Side};

    fn key(id: i32) -> SchemaKey {
        SchemaKey { id: SchemaId::Number(id), topic: "orders".into(), side: Side::Value }
    }

    fn found(size: usize) -> Result<(Lookup, usize)> {
        Ok((Lookup::Found(Arc::new(Schema::compile(SchemaKind::Json, &[]).unwrap())), size))
    }

    #[test]
    fn unknown_ids_are_bounded_and_leave_schemas_alone() {
        let cache = Cache::default();
        cache.get_or_load(&key(0), || found(1)).unwrap();
        for id in 1..=MOST_ENTRIES as i32 + 10 {
            cache.get_or_load(&key(id), || Ok((Lookup::Unknown, 0))).unwrap();
        }
        assert!(cache.slots().len() <= MOST_ENTRIES);
        assert!(matches!(cache.get(&key(0)), Some(Lookup::Found(_))));
        assert!(matches!(cache.get(&key(MOST_ENTRIES as i32 + 10)), Some(Lookup::Unknown)));
    }

    #[test]
    fn large_schemas_are_bounded() {
        let cache = Cache::default();
        for id in 0..20 {
            cache.get_or_load(&key(id), || found(MOST_BYTES / 4)).unwrap();
            assert!(cache.slots().len() <= 5);
        }
    }

    #[test]
    fn an_outage_is_not_remembered() {
        let (cache, id) = (Cache::default(), &key(1));
        assert!(cache.get_or_load(id, || Err(Code::RegistryUnavailable.because("down"))).is_err());
        assert!(cache.get(id).is_none());
        assert!(matches!(cache.get_or_load(id, || found(1)), Ok(Lookup::Found(_))));
    }
}
