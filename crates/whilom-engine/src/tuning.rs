//! The sizes at which the engine changes from one structure or strategy to another.

/// Declares each threshold once, with its usual value and its tiny one.
macro_rules! tuning {
    ($($(#[$doc:meta])* $name:ident: $usual:expr, $tiny:expr;)*) => {
        /// Every size at which the engine changes structure or strategy. A tuning changes speed, and never an answer.
        ///
        /// The usual values suit large data, so small programs reach few of the structures. Tests therefore also run
        /// with tiny values, and use the observer to see which structures occurred.
        ///
        /// ```
        /// let tiny = whilom_engine::Tuning::choose(|_usual, tiny| tiny);
        /// assert!(tiny.batch_rows < whilom_engine::Tuning::USUAL.batch_rows);
        /// ```
        #[derive(Clone, Copy, Debug)]
        pub struct Tuning {
            $($(#[$doc])* pub $name: usize,)*
            /// Hears the name of each structure that is made, and of each strategy that is taken.
            pub observer: Option<fn(&'static str)>,
        }

        impl Tuning {
            /// The values for real work.
            pub const USUAL: Self = Self { $($name: $usual,)* observer: None };

            /// Sets each threshold to what `choose` makes of its usual value and its tiny one. It may return either of
            /// them, or up to three more than the tiny one.
            pub fn choose(mut choose: impl FnMut(usize, usize) -> usize) -> Self {
                Self { $($name: choose($usual, $tiny),)* observer: None }
            }
        }
    };
}

tuning! {
    // Batches and chunks.

    /// How many rows pass from step to step at once: enough to hide the cost of interpreting, few enough for the cache.
    batch_rows: 2048, 1;
    /// How many rows a stage handles between two looks at the deadline and the work budget.
    check_every: 1 << 16, 1;
    /// How many codes may go through unions of sets before the new rows are handed on.
    union_codes: 1 << 18, 0;
    /// A stage's output starts a new chunk at this many rows.
    chunk_rows: 1 << 15, 1;
    /// From this many rows, an output that may have repeats is sorted to drop them.
    compact_from: 1 << 22, 1;
    /// From this many rows, a chunk that will wait long is bit-packed.
    pack_from: 1 << 12, 1;
    /// A finished recursion stays in its sets if rows would take more than this many times the memory.
    keep_sets_ratio: 3, 0;
    /// A recursion's deltas are merged up to this many rows, so that its history has no chunk for each round.
    history_chunk_rows: 1 << 16, 0;
    /// How many rows of a packed delta are unpacked at once, at least.
    slice_rows: 1 << 16, 1;
    /// That grows to one row for this many bytes that the call holds, since larger slices keep threads busier.
    bytes_per_slice_row: 320, 1 << 30;
    /// Indexes that nothing will read are freed once the call has taken this many more bytes for each relation.
    release_after_bytes: 1 << 14, 0;

    // Sorting.

    /// From this many rows, a radix sort beats a comparison sort.
    radix_from: 256, 1;
    /// From this many rows, a sort first partitions them into buckets that fit in cache.
    buckets_from: 1 << 15, 2;
    /// About how many rows a bucket should have.
    bucket_rows: 1 << 12, 1;
    /// The most bits in a bucket's number. With more, the ends of the buckets no longer stay in cache.
    bucket_bits: 10, 1;

    /// A comparison sort looks at the deadline after about this many items.
    sort_piece: 1 << 17, 2;

    // Indexes on finished relations.

    /// An index finds a key by its position in an array if that takes fewer than this many slots a row.
    index_slots_per_row: 8, 0;
    /// A second key column is searched, and not hashed, if the first leaves at most this many groups on average.
    searched_groups: 16, 1;
    /// It is also searched if there are more groups than this, since a hash table would be far larger than the cache.
    hashed_groups: 1 << 19, 4;
    /// From this many sparse keys, an index finds one by its leading bits, if they spread evenly enough.
    spread_from: 1024, 2;
    /// Sparse groups get bitmaps too, until those have this many words more than codes.
    sparse_bitmap_words: 1 << 17, 0;
    /// From this size, a dense group also gets a bitmap. A shorter one is as quick to search.
    bitmap_from: 16, 1;
    /// A group of at most this many intervals is read whole, and a longer one is searched. At most 32.
    short_run: 32, 0;
    /// That search skips blocks of two to the power of this many intervals.
    block_bits: 3, 1;
    /// From this many rows, a timed join prefetches their groups.
    prefetch_groups_from: 64, 1;

    // Key tables.

    /// How many slots a key table starts with.
    first_slots: 16, 2;
    /// From this many hashed keys of one code, the table considers an array in place of hashing.
    direct_keys_from: 16, 1;
    /// It takes the array if that needs at most this many slots a key.
    slots_per_key: 16, 1;
    /// From this many rows, a batch looks each run of equal keys up only once.
    runs_from: 64, 1;
    /// A structure with more entries than this does not stay in cache, so its lookups prefetch.
    prefetch_above: 1 << 14, 0;
    /// How many rows prefetch their slots at once.
    prefetch_rows: 512, 1;

    // The sets of a growing relation.

    /// How many codes a set holds inline. At most 7.
    inline_codes: 7, 0;
    /// A larger set is a bitmap if that takes at most this many words a code, and else a hash table.
    words_per_code: 2, 0;
    /// From this many tuples, a wide relation looks for a better set column.
    review_layout_from: 2048, 1;
    /// It looks again whenever it has grown fourfold, up to this many.
    review_layout_to: 1 << 18, 64;
    /// After this many bindings, a stage reviews whether dropping its repeats pays.
    review_repeats_from: 1 << 14, 0;
    /// A timed set of at most this many codes is searched from end to end.
    linear_codes: 8, 0;
    /// A larger one finds a code by its position if that takes fewer than this many slots a code, and else by hashing.
    slots_per_code: 16, 0;
    /// Past this many intervals, one tuple's validity moves from an array to a tree.
    tree_above: 256, 1;
    /// Candidate intervals are inserted once there are this many, while their tuples are still in cache.
    candidates: 128, 1;
    /// For this many rounds, a tuple that grows on both sides of an interval puts one row in the delta, which covers
    /// the old instants too. That halves the rows of a dense recursion, and the limit keeps the repeated work in
    /// bounds.
    hull_rounds: 48, 0;
    /// From this many timed base rows, a recursion may hold back rows that are likely to be widened.
    levels_from: 64, 1;
    /// It starts to once a relation has this many tuples,
    hold_from: 4096, 0;
    /// and one in this many has been derived again for a wider interval.
    tuples_per_widening: 16, 1 << 8;
    /// It lets them go in this many steps.
    levels: 32, 2;
    /// Sweeps take over from such rounds only once those have done this much work for each row that they read,
    work_per_swept_row: 16, 0;
    /// and this much for each step of a sweep, as its rounds cost that much however few rows they have.
    work_per_swept_instant: 128, 0;
    /// A timed delta of more rows than this is sorted by key, so that the next round finds its sets in cache.
    regroup_above: 4096, 0;
    /// That pays only where a key has more than this many tuples on average.
    regroup_tuples_per_key: 16, 0;

    // Joins.

    /// A search of a sorted group costs about as much as this many tests of a bit.
    search_cost: 12, 1;
    /// The most words in the bitmap in which an intersection marks a group that many rows meet.
    mark_words: 1 << 19, 0;
    /// The most steps in a stage. Steps call each other, so this bounds the stack.
    stage_steps: 24, 1;
    /// From this fan-out, a last join adds each group to the result as one set, and not row by row.
    sets_from: 4, 0;
    /// From this many rows, a join of two relations considers scanning the larger one, to index the smaller.
    scan_larger_from: 1024, 1;
    /// After this many such scans of a relation, an index on it would have cost no more.
    scans_per_index: 4, 1;

    // Searches by comparisons.

    /// A group is sorted, and then searched, only where at least this many of its rows hold together.
    sort_from: 16, 1;
    /// Sorting a group costs about as much as this many scans of it.
    scans_per_sort: 8, 1;
    /// Both are this many times larger for a search that lists its matches, as that saves less.
    listing_factor: 4, 1;
    /// From this many keys, an aggregate with no time first tries to work on ordinals alone.
    ordinals_from: 8, 1;
    /// With comparisons, it does so only if their groups have at most this many rows for each key.
    ordinal_rows_per_key: 16, 2;
    /// About how many points a leaf of a k-d tree has.
    leaf_points: 8, 1;
    /// Before a join with a larger fan-out, the planner looks ahead for a cross product that another would avoid.
    lookahead_above: 2, 0;
    /// Up to this many rows in all, a comparison with each is a seek in the source, and a formula runs as written.
    few_compared_rows: 8, 1;
    /// From this many stored rows with one key, the nearest to a value is found by seeks in a window that widens.
    widen_from: 2048, 0;

    // Threads.

    /// From about this many rows through a stage, more threads repay their start.
    threads_from: 16_000, 1;
    /// From this many new rows, the indexes of a recursion take them on a thread each.
    catch_up_together_from: 4096, 1;
    /// From this many rows, an aggregate shares its groups among threads.
    aggregate_threads_from: 1 << 15, 1;
    /// From this many base rows, a recursion that can be partitioned is.
    partition_from: 64, 1;
    /// The column that it is partitioned by must have more values than this, or the work would be too uneven.
    partition_values: 8, 0;
    /// The most base rows in one partition, so that what it derives tends to stay in cache.
    partition_rows: 512, 1;

    // Classes.

    /// A closure that takes less work than this is never kept as classes.
    classes_from: 1 << 16, 0;
    /// It may also take this much for each link. Finding the classes then adds a few percent, if they are no help.
    work_per_link: 128, 0;
    /// With time, a walk that is under way may take only this much. Its rows cost more, and it may visit a node once
    /// for each of many intervals.
    timed_work_per_link: 16, 0;
    /// From this many base rows, a sample of them shows ahead of time whether it will take more.
    sample_from: 64, 1;
    /// Deriving all the links may take as much work as the closure, and at least this much.
    links_budget: 1 << 16, 256;
    /// Classes are used if a node's has this many members on average.
    class_size: 16, 0;

    // Demand.

    /// Probing the source for one key costs about as much as scanning and indexing this many rows.
    probe_cost: 12, 0;
    /// Each row that a probe finds costs about this many more.
    probed_row_cost: 6, 0;
    /// Deriving a relation for one key costs about as much as deriving this many of its rows in full.
    request_cost: 4, 0;
    /// A derived relation is asked for this many keys before it is derived in full, as it may far outgrow its estimate.
    load_from_keys: 64, 1;
    /// How many times larger than its inputs a recursive relation is taken to be.
    recursion_growth: 8, 1;
    /// The most columns to visit in estimating how many values a derived column can have.
    domain_visits: 64, 1;
    /// Starting a task for a request costs about as much as deriving this many rows.
    request_start_cost: 64, 0;
    /// From this many rows, a few of them are looked at first, to see whether their keys call for the whole relation.
    sample_keys_from: 1 << 16, 16;
    /// The answer to a first request of this many keys is indexed as a finished relation is, until another follows.
    sorted_answers_from: 1024, 1;
    /// From this many keys, a stored relation may be read by just one of their columns.
    shared_values_from: 16, 2;
    /// From this many stored rows, a rule that could start from several atoms with constants counts their rows.
    count_keys_from: 1024, 1;
    /// An atom with no more rows than this is taken at once.
    narrow_rows: 32, 1;
    /// From this many groups, an aggregate over a join derives its input a slice at a time.
    sliced_groups_from: 1 << 14, 1;
    /// About how many rows such a slice should have.
    sliced_rows: 1 << 19, 2;
    /// Up to this many keys, the first task for them is simply run to its end, as no other could save much.
    few_keys: 8, 0;
    /// The first work budget of alternatives that take turns, in rows for each key.
    budget_per_key: 64, 1;
    /// A walk has no rival until it has handled this many times as many rows as its inputs have.
    head_start: 4, 0;
    /// Magic sets take about this many times as long for a tuple as deriving the whole stratum does.
    magic_cost: 6, 1;
    /// Where demand is wide, the whole stratum gets this many times the work that was spent on keys.
    wide_share: 16, 1;
    /// Elsewhere, the keys get this many times the work of the whole.
    narrow_ratio: 4, 1;
    /// The whole stratum gets no turn of less work than this.
    whole_from: 1 << 12, 0;

    // Following a change.

    /// Once a group of an aggregate has cost this many rows, keeping its summary costs less than reading it again.
    summary_from: 256, 1;
    /// The first work budget for following a change forward through a recursion is the size of its inputs, but at least
    /// this.
    least_forward_budget: 1 << 12, 1;
    /// And at most this.
    most_forward_budget: 1 << 17, 1;
    /// Backward/forward then gets this many times that budget, since little of its work reads stored beliefs.
    backward_budget_ratio: 16, 1 << 24;
    /// A search for proofs first follows this many steps of each tuple. With fewer it takes more rounds.
    proof_breadth: 4, 1;
    /// A row of work in following a change reads the store, and costs about as much as deriving this many beliefs afresh.
    rows_per_followed_row: 4, 1;
    /// Beliefs are derived afresh only once following the change has had a budget of at least this.
    afresh_from: 1 << 18, 1;
}

impl Tuning {
    /// Tells the observer, if there is one.
    #[inline]
    pub fn note(&self, event: &'static str) {
        if let Some(observer) = self.observer {
            observer(event);
        }
    }
}
