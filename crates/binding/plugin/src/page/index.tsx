// The browser half of the plugin. It shows what the daemon pushes and forwards clicks, and holds no rules.

import type { FC } from 'react';

import { Drawer } from './drawer/drawer.tsx';
import type { ClientContext, Slots } from './dsh.ts';
import { link } from './link.ts';
import { Dock, HeaderActions } from './session.tsx';
import { Settings } from './settings/settings.tsx';
import { dropStrayClicks } from './stray-clicks.ts';
import base from './styles/base.css';
import controls from './styles/controls.css';
import conversation from './styles/conversation.css';
import drawer from './styles/drawer.css';
import settings from './styles/settings.css';
import { NAMESPACE, speak } from './text.ts';

export const inject = ['slots', 'locale'];

/** After DSH's own entries in each slot. */
const ORDER = 25;

export function apply(context: ClientContext): void {
  context.effect(() => speak(context.locale));
  context.effect(() => link.start());
  context.effect(dropStrayClicks);
  context.effect(() => {
    const style = document.createElement('style');
    style.textContent = [base, controls, drawer, conversation, settings].join('\n');
    document.head.append(style);
    return () => style.remove();
  });
  const fill = <Name extends keyof Slots>(name: Name, component: FC<Slots[Name]>): void => {
    const entry = { name, id: NAMESPACE, order: ORDER, locale: NAMESPACE, label: () => 'Laneway' };
    context.slots.inject(name, () => context.slots.register(entry, component));
  };
  fill('conversation.input.dock', Dock);
  fill('conversation.session.header.actions', HeaderActions);
  fill('shell.overlay', Drawer);
  fill('settings.section', Settings);
}
