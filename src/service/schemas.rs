//! Schemas for streams, which share their threads and so must not block on a registry.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, WeakShared};

use crate::blocking::Blocking;
use crate::decode::{Lookup, SchemaFile, SchemaKey, Schemas};
use crate::domain::error::{Code, Result};
use crate::registry::Registry;

const LOADS_AT_ONCE: usize = 4;
/// For the next try at the record that wanted it.
const HELD_FOR: Duration = Duration::from_secs(1);

/// Where one cluster's schemas come from.
#[derive(Clone, Default)]
pub struct ClusterSchemas {
    pub registry: Option<Arc<SchemaLoader>>,
    pub files: Arc<[SchemaFile]>,
}

/// One registry, for all streams of a cluster. Those that want the same schema share one call.
pub struct SchemaLoader {
    registry: Arc<Registry>,
    threads: Arc<Blocking>,
    loading: Mutex<HashMap<SchemaKey, WeakShared<BoxFuture<'static, Result<Lookup>>>>>,
}

impl SchemaLoader {
    pub fn new(registry: Registry) -> Arc<Self> {
        let threads = Arc::new(Blocking::new(LOADS_AT_ONCE));
        Arc::new(Self { registry: Arc::new(registry), threads, loading: Mutex::default() })
    }

    fn load(&self, key: &SchemaKey) -> impl Future<Output = Result<Lookup>> + use<> {
        let mut loading = self.loading.lock().unwrap();
        loading.retain(|_, load| load.upgrade().is_some_and(|load| load.peek().is_none()));
        loading.get(key).and_then(WeakShared::upgrade).unwrap_or_else(|| {
            let (registry, threads, wanted) = (self.registry.clone(), self.threads.clone(), key.clone());
            let load = async move { threads.run(move || registry.fetch(&wanted)).await }.boxed().shared();
            loading.extend(load.downgrade().map(|load| (key.clone(), load)));
            load
        })
    }
}

/// One stream's view. Where a decoder would block, it fails, and `load_missing` then makes the next try succeed.
pub struct StreamSchemas {
    loader: Arc<SchemaLoader>,
    missing: Mutex<Option<SchemaKey>>,
    loaded: Mutex<Option<(SchemaKey, Lookup)>>,
    /// By side, the last that was handed out. The registry may forget a key's failure while the value's schema loads.
    held: Mutex<[Option<(SchemaKey, Lookup, Instant)>; 2]>,
}

impl StreamSchemas {
    pub fn new(loader: Arc<SchemaLoader>) -> Arc<Self> {
        Arc::new(Self { loader, missing: Mutex::default(), loaded: Mutex::default(), held: Mutex::default() })
    }

    /// `None` if no schema is missing.
    pub async fn load_missing(&self) -> Option<Result<()>> {
        let key = self.missing.lock().unwrap().take()?;
        let began = Instant::now();
        let outcome = self.loader.load(&key).await;
        self.held.lock().unwrap().iter_mut().flatten().for_each(|(.., until)| *until += began.elapsed());
        Some(outcome.map(|lookup| *self.loaded.lock().unwrap() = Some((key, lookup))))
    }
}

impl Schemas for StreamSchemas {
    /// What was just loaded goes through `fetch`, since a decoder counts its fetches that find nothing.
    fn cached(&self, key: &SchemaKey) -> Option<Lookup> {
        let was_just_loaded = self.loaded.lock().unwrap().as_ref().is_some_and(|(loaded, _)| loaded == key);
        let held = || {
            let (held, lookup, until) = self.held.lock().unwrap()[key.side as usize].clone()?;
            (held == *key && Instant::now() < until).then_some(lookup)
        };
        self.loader.registry.cached(key).or_else(held).filter(|_| !was_just_loaded)
    }

    fn fetch(&self, key: &SchemaKey) -> Result<Lookup> {
        let loaded = self.loaded.lock().unwrap().take_if(|(loaded, _)| loaded == key);
        let hold = |(key, lookup): (SchemaKey, Lookup)| {
            let side = key.side as usize;
            self.held.lock().unwrap()[side] = Some((key, lookup.clone(), Instant::now() + HELD_FOR));
            lookup
        };
        loaded.map(hold).ok_or_else(|| {
            *self.missing.lock().unwrap() = Some(key.clone());
            Code::RegistryUnavailable.because(format!("Schema {} has not been loaded yet.", key.id))
        })
    }
}
