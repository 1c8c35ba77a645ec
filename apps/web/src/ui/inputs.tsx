// Form fields, and the controls that narrow a list, which keep their values in the URL.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { setParams, useParam } from "../shell/location";
import { Button } from "./actions";
import { capitalize, count } from "./format";
import { Icon } from "./icons";
import { Empty } from "./notice";
import { type Tone, toneOf } from "./status";

export type Option = string | { value: string; label: string };

const spelled = (option: Option): Exclude<Option, string> =>
  typeof option === "string" ? { value: option, label: option } : option;

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  /** One control. A checkbox goes before its label. */
  children: ComponentChildren;
}

export function Field({ label, hint, children }: FieldProps): JSX.Element {
  return (
    <div class="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

export function Toolbar({ children }: { children: ComponentChildren }): JSX.Element {
  return <div class="toolbar">{children}</div>;
}

const typingPause = 150;

export function SearchField({
  param = "search",
  placeholder,
}: {
  param?: string;
  placeholder: string;
}): JSX.Element {
  const [value, setValue] = useParam(param);
  const [typed, setTyped] = useState<string>();
  const timer = useRef<ReturnType<typeof setTimeout>>();
  useEffect(() => () => clearTimeout(timer.current), []);

  function type(text: string): void {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => {
      setValue(text);
      setTyped(undefined);
    }, typingPause);
  }

  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={placeholder}
        placeholder={placeholder}
        spellcheck={false}
        value={typed ?? value}
        onInput={(event) => type(event.currentTarget.value)}
      />
    </label>
  );
}

interface ChoiceProps {
  label: string;
  value: string;
  options: readonly Option[];
  onChange: (value: string) => void;
}

/** A drop-down list with its label inside. */
export function Picker({ label, value, options, onChange }: ChoiceProps): JSX.Element {
  const all = options.map(spelled);
  if (!all.some((option) => option.value === value)) all.push(spelled(value));
  return (
    <label class="picker">
      <span>{label}</span>
      <select aria-label={label} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {all.map((option) => (
          <option key={option.value} value={option.value}>
            {option.label}
          </option>
        ))}
      </select>
    </label>
  );
}

interface FilterProps {
  param: string;
  label: string;
  options: readonly Option[];
  /** What having no value is called. */
  any?: string;
}

export function Filter({ param, label, options, any = "All" }: FilterProps): JSX.Element {
  const [value, setValue] = useParam(param);
  return (
    <Picker
      label={label}
      value={value}
      options={[{ value: "", label: any }, ...options]}
      onChange={setValue}
    />
  );
}

export function Segmented({ label, value, options, onChange }: ChoiceProps): JSX.Element {
  return (
    <div class="segmented" role="group" aria-label={label}>
      {options.map(spelled).map((option) => (
        <button
          key={option.value}
          type="button"
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {option.label}
        </button>
      ))}
    </div>
  );
}

interface StatusFilterProps {
  statuses: readonly string[];
  counts: Record<string, number>;
  param?: string;
  /** For statuses whose tone is not the usual one. */
  tones?: Record<string, Tone>;
}

/** A chip for each status that some row has. Several may be on: the parameter has commas between them. */
export function StatusFilter({ statuses, counts, param = "status", tones }: StatusFilterProps): JSX.Element {
  const [value, setValue] = useParam(param);
  const chosen = value ? value.split(",") : [];
  const toggle = (status: string): void =>
    setValue(
      (chosen.includes(status) ? chosen.filter((each) => each !== status) : [...chosen, status]).join(","),
    );
  return (
    <div class="chips" role="group" aria-label="Filter by status">
      {statuses
        .filter((status) => counts[status] || chosen.includes(status))
        .map((status) => (
          <button
            key={status}
            type="button"
            class={tones?.[status] ?? toneOf(status)}
            aria-pressed={chosen.includes(status)}
            onClick={() => toggle(status)}
          >
            {capitalize(status)} <b>{count(counts[status] ?? 0)}</b>
          </button>
        ))}
    </div>
  );
}

/** In place of a list that `params` have narrowed to nothing. */
export function NoMatch({ what, params }: { what: string; params: string[] }): JSX.Element {
  const clear = (): void => setParams(Object.fromEntries(params.map((name) => [name, ""])));
  return (
    <Empty
      icon="search"
      title={`No ${what} matches`}
      action={<Button onClick={clear}>Clear the filters</Button>}
    />
  );
}
