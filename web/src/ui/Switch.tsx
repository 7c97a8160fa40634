import { useId } from "react";
import css from "./controls.module.css";

interface Props {
  label: string;
  hint: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
}

export function Switch({ label, hint, checked, onChange }: Props) {
  const hintId = useId();
  return (
    <div className={css.switch}>
      <label>
        <input
          type="checkbox"
          role="switch"
          aria-describedby={hintId}
          checked={checked}
          onChange={(event) => onChange(event.target.checked)}
        />
        {label}
      </label>
      <span id={hintId} className="note">
        {hint}
      </span>
    </div>
  );
}
