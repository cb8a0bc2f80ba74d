// Something read from the store, which follows what is asked for and the store's commits.

import { batch, computed, effect, signal, untracked } from "@preact/signals";

import { type Args, type Call, type Problem, type Reply, problemOf } from "../engine/calls.ts";
import { call } from "../engine/client.ts";
import { edition, status } from "./store.ts";

/** A load that is younger than this is let finish, so that a steady drag shows answers and cancels few. */
const PATIENCE = 300;

export interface Job {
  edition: number;
  /** Whether the same thing was asked for last time, and only the store may have changed. */
  isRepeat: boolean;
  call<C extends Call>(name: C, args: Args<C>): Promise<Reply<C>>;
  /** Waits, and ends the job as soon as something else is asked for. */
  pause(milliseconds: number): Promise<void>;
}

interface Wish<Request> {
  request: Request;
  key: string;
  edition: number;
}

interface Running {
  key: string;
  controller: AbortController;
  started: number;
  isPaused: boolean;
  timer?: number;
}

/** One load runs at a time, then only the newest wish. A result stays until the next is there. */
export class Resource<Request, Result> {
  readonly result = signal<Result>();
  readonly problem = signal<Problem>();
  readonly isBusy = signal(false);
  #next: Wish<Request> | undefined;
  #running: Running | undefined;
  #lastKey = "";

  /** `wanted` reads signals, and gives nothing while the result is not on show. `load` may `show` a first result. */
  constructor(
    wanted: () => Request | undefined,
    private readonly load: (request: Request, job: Job, show: (result: Result) => void) => Promise<Result>,
  ) {
    const key = computed(() => (status.value && JSON.stringify(wanted(), wholeIntegers)) ?? "");
    effect(() => {
      const wish = { key: key.value, edition: edition.value };
      untracked(() => this.#want({ ...wish, request: wanted() as Request }));
    });
  }

  #want(wish: Wish<Request>): void {
    this.#next = wish;
    const running = this.#running;
    if (!running) return void this.#work();
    // A commit cancels nothing, or a stream of them would starve a slow load.
    if (wish.key === running.key) return;
    if (running.isPaused || wish.key === "") return running.controller.abort();
    const left = running.started + PATIENCE - performance.now();
    running.timer ??= window.setTimeout(() => running.controller.abort(), left);
  }

  async #work(): Promise<void> {
    this.isBusy.value = true;
    for (let wish; (wish = this.#next);) {
      this.#next = undefined;
      if (wish.key === "") this.#set(undefined, undefined);
      else await this.#run(wish);
      this.#lastKey = wish.key;
    }
    this.isBusy.value = false;
  }

  async #run({ request, key, edition }: Wish<Request>): Promise<void> {
    const running: Running = { key, controller: new AbortController(), started: performance.now(), isPaused: false };
    const { signal } = running.controller;
    const show = (result: Result): void => {
      if (!signal.aborted) this.#set(result, undefined);
    };
    this.#running = running;
    try {
      const pause = (milliseconds: number): Promise<void> => this.#pause(running, milliseconds);
      const isRepeat = key === this.#lastKey;
      show(
        await this.load(request, { edition, isRepeat, pause, call: (name, args) => call(name, args, signal) }, show),
      );
    } catch (error) {
      if (!signal.aborted) this.#set(undefined, problemOf(error));
    }
    clearTimeout(running.timer);
    this.#running = undefined;
  }

  async #pause(running: Running, milliseconds: number): Promise<void> {
    const { controller } = running;
    if (this.#next && this.#next.key !== running.key) controller.abort();
    controller.signal.throwIfAborted();
    running.isPaused = true;
    await new Promise((resume) => {
      setTimeout(resume, milliseconds);
      controller.signal.addEventListener("abort", resume);
    });
    controller.signal.throwIfAborted();
  }

  #set(result: Result | undefined, problem: Problem | undefined): void {
    batch(() => {
      this.result.value = result;
      this.problem.value = problem;
    });
  }
}

function wholeIntegers(_: string, value: unknown): unknown {
  return typeof value === "bigint" ? { integer: String(value) } : value;
}
