import { type ReactNode, useMemo, useState } from "react";
import type { Offer } from "../../api/records.ts";
import { KindIcon } from "../../components/graph/kind-icon.tsx";
import { useEditor } from "./editor.ts";
import { fits, type Shelf, shelvesOf, take } from "./offers.ts";

export const OFFER_TYPE = "application/x-stepwell-offer";

const AT_FIRST = 6;
const MAX_SHOWN = 100;

type ShelfProps = Shelf & { isSearched: boolean; onTake(offer: Offer): void };

function Offers({ title, offers, hint, isSearched, onTake }: ShelfProps): ReactNode {
  const editor = useEditor();
  const [isOpen, setOpen] = useState(false);
  const count = isOpen || isSearched ? MAX_SHOWN : offers.length > AT_FIRST ? AT_FIRST / 2 : AT_FIRST;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {!offers.length && <p className="field-hint">{hint}</p>}
      {offers.slice(0, count).map((offer) => (
        <button
          key={JSON.stringify(offer.step)}
          type="button"
          className="offer"
          data-step
          title={offer.description.replaceAll("`", "")}
          disabled={!fits(editor, offer)}
          draggable={fits(editor, offer)}
          onDragStart={({ dataTransfer }) => dataTransfer.setData(OFFER_TYPE, JSON.stringify(offer))}
          onClick={() => onTake(offer)}
        >
          <KindIcon kind={String(offer.step.kind)} />
          <span className="clip">{offer.title}</span>
        </button>
      ))}
      {offers.length > count && count === MAX_SHOWN && (
        <p className="field-hint">Search for the other {offers.length - count}.</p>
      )}
      {offers.length > count && count < MAX_SHOWN && (
        <button type="button" className="offer faint" onClick={() => setOpen(true)}>
          {offers.length - count} more…
        </button>
      )}
    </section>
  );
}

/** In a narrow window it lies over the canvas, and only while it is open. */
export function PalettePane({ isOpen, onClose }: { isOpen: boolean; onClose(): void }): ReactNode {
  const editor = useEditor();
  const [search, setSearch] = useState("");
  const shelves = useMemo(
    () => shelvesOf(editor.listing, editor.palette, search),
    [editor.listing, editor.palette, search],
  );
  function add(offer: Offer | undefined): void {
    if (!offer) return;
    take(editor, offer);
    setSearch("");
    onClose();
  }
  return (
    <aside className="palette" aria-label="Palette" data-open={isOpen}>
      <input
        className="input"
        type="search"
        data-step={search ? undefined : true}
        aria-label="Search all kinds"
        placeholder="Search all kinds"
        value={search}
        onChange={({ target }) => setSearch(target.value)}
        onKeyDown={({ key }) =>
          key === "Enter" &&
          search.trim() &&
          add(shelves.flatMap(({ offers }) => offers).find((offer) => fits(editor, offer)))
        }
      />
      <div className="scroller">
        {shelves.map((shelf) => (
          <Offers key={shelf.title} {...shelf} isSearched={search.trim() !== ""} onTake={add} />
        ))}
        {!shelves.length && <p className="field-hint">Nothing matches.</p>}
      </div>
    </aside>
  );
}
