import { useId } from "react";
import css from "./controls.module.css";

interface Props {
  label: string;
  hint: string;
  /** Shows the hint only on hover. */
  brief?: boolean;
  checked: boolean;
  onChange: (checked: boolean) => void;
}

export function Switch({ label, hint, brief = false, checked, onChange }: Props) {
  const hintId = useId();
  return (
    <div className={css.switch}>
      <label title={brief ? hint : undefined}>
        <input
          type="checkbox"
          role="switch"
          aria-describedby={hintId}
          checked={checked}
          onChange={(event) => onChange(event.target.checked)}
        />
        {label}
      </label>
      <span id={hintId} className="note" hidden={brief}>
        {hint}
      </span>
    </div>
  );
}
