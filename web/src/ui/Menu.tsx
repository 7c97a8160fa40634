import { Menu as Base } from "@base-ui/react/menu";
import { Check, type LucideIcon } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import css from "./overlays.module.css";

export function Menu({ trigger, children }: { trigger: ReactElement; children: ReactNode }) {
  return (
    <Base.Root modal={false}>
      <Base.Trigger render={trigger} />
      <Base.Portal>
        <Base.Positioner align="end" sideOffset={6}>
          <Base.Popup className={css.menu}>{children}</Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </Base.Root>
  );
}

export function MenuItem(props: { icon: LucideIcon; label: string; onClick: () => void }) {
  return (
    <Base.Item className={css.item} onClick={props.onClick}>
      <props.icon />
      {props.label}
    </Base.Item>
  );
}

export function MenuToggle(props: {
  label: string;
  checked: boolean;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
}) {
  return (
    <Base.CheckboxItem
      className={css.item}
      checked={props.checked}
      disabled={props.disabled}
      onCheckedChange={props.onChange}
    >
      <Check className={css.tick} />
      {props.label}
    </Base.CheckboxItem>
  );
}

export function MenuChoice<Value extends string>(props: {
  label: string;
  value: Value;
  options: Record<Value, string>;
  onChange: (value: Value) => void;
}) {
  return (
    <Base.Group className={css.group}>
      <Base.GroupLabel className="eyebrow">{props.label}</Base.GroupLabel>
      <Base.RadioGroup value={props.value} onValueChange={props.onChange}>
        {Object.entries<string>(props.options).map(([value, label]) => (
          <Base.RadioItem key={value} value={value} className={css.item}>
            <Check className={css.tick} />
            {label}
          </Base.RadioItem>
        ))}
      </Base.RadioGroup>
    </Base.Group>
  );
}
