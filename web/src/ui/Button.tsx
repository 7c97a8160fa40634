import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import css from "./controls.module.css";

type Props = ComponentProps<"button">;

export function Button({
  kind = "plain",
  className = "",
  ...props
}: Props & { kind?: "plain" | "primary" | "danger" | "quiet" }) {
  return (
    <button type="button" data-kind={kind} className={`${css.button} ${className}`} {...props} />
  );
}

export function IconButton({
  icon: Icon,
  label,
  className = "",
  ...props
}: Props & { icon: LucideIcon; label: string }) {
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      className={`${css.iconButton} ${className}`}
      {...props}
    >
      <Icon />
    </button>
  );
}
