import type { KeyboardEvent, ReactNode } from "react";

const MOVES: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

interface TabsProps<Key extends string> {
  label: string;
  tabs: Record<Key, string>;
  chosen: NoInfer<Key>;
  onChoose(key: NoInfer<Key>): void;
}

export function Tabs<Key extends string>({ label, tabs, chosen, onChoose }: TabsProps<Key>): ReactNode {
  const keys = Object.keys(tabs) as Key[];
  const move = ({ key, currentTarget }: KeyboardEvent): void => {
    const by = MOVES[key];
    if (!by) return;
    const at = (keys.indexOf(chosen) + by + keys.length) % keys.length;
    const tab = currentTarget.children[at] as HTMLElement;
    tab.focus();
    tab.click();
  };
  return (
    <div className="tabs" role="tablist" aria-label={label} onKeyDown={move}>
      {keys.map((key) => (
        <button
          key={key}
          type="button"
          role="tab"
          aria-selected={key === chosen}
          tabIndex={key === chosen ? 0 : -1}
          onClick={() => onChoose(key)}
        >
          {tabs[key]}
        </button>
      ))}
    </div>
  );
}
