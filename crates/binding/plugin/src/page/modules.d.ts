declare module '*.css' {
  const text: string;
  export default text;
}

// DSH supplies its components at run time. The shapes are those of 0.1.0-rc.8, cut down.
declare module '@deepseek-ai/dsh-client-ui-primitives' {
  import type { ButtonHTMLAttributes, FC, InputHTMLAttributes, ReactNode } from 'react';

  export interface ButtonProps extends ButtonHTMLAttributes<HTMLButtonElement> {
    variant?: 'primary' | 'ghost' | 'outline';
    size?: 'md' | 'sm';
    icon?: ReactNode;
  }

  export const Button: FC<ButtonProps>;
  export const Pill: FC<{ active?: boolean } & ButtonHTMLAttributes<HTMLButtonElement>>;
  export const Input: FC<InputHTMLAttributes<HTMLInputElement>>;
  export const StateDot: FC<{ state: 'done' | 'warning' | 'ongoing' | 'error' }>;
  export const MarkdownText: FC<{ text: string; codeLabels: { copyLabel: string; copiedLabel: string } }>;
  export const DisclosureRow: FC<{
    icon: ReactNode;
    title: string;
    open: boolean;
    expandable: boolean;
    expandOnRowClick: boolean;
    keepContentWhenOpen: boolean;
    collapsedContent: ReactNode;
    titleClassName: string;
    onToggle(): void;
    children: ReactNode;
  }>;

  type Icon = FC<{ size?: number }>;
  export const IconApiOutline14: Icon;
  export const IconBranchOutline16: Icon;
  export const IconChecklistOutline14: Icon;
  export const IconChevronDownOutline14: Icon;
  export const IconChevronLeftOutline14: Icon;
  export const IconChevronRightOutline14: Icon;
  export const IconChevronUpOutline14: Icon;
  export const IconCloseOutline16: Icon;
  export const IconListPenOutline16: Icon;
  export const IconPaperclipOutline16: Icon;
  export const IconPlusOutline16: Icon;
  export const IconSendOutline14: Icon;
  export const IconThinkOutline14: Icon;
}
