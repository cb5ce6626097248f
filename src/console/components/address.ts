import { useCallback } from "react";
import { useSearchParams } from "wouter";
import { navigate } from "wouter/use-browser-location";

/** State that is kept in the address, so that a link or a reload has it too. */
export function useParameter(name: string): [string | undefined, (value: string | undefined) => void] {
  const [parameters] = useSearchParams();
  const set = useCallback(
    (value: string | undefined) => {
      const url = new URL(location.href);
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
      navigate(url, { replace: true });
    },
    [name],
  );
  return [parameters.get(name) || undefined, set];
}

/** One of the keys of `choices`; the first unless the address names another. */
export function useChoice<Key extends string>(name: string, choices: Record<Key, string>): [Key, (key: Key) => void] {
  const [value, set] = useParameter(name);
  const keys = Object.keys(choices) as Key[];
  return [keys.find((key) => key === value) ?? (keys[0] as Key), (key) => set(key === keys[0] ? undefined : key)];
}
